//! An image at every size that a texture needs. The driver would make them in one long frame.

use std::sync::LazyLock;

use glam::{Vec2, Vec4};
use orbi_content::Image;

/// An image with no longer side is pixel art or a palette, whose squares should stay crisp.
const PIXEL_ART: u32 = 64;

/// The side that such an image is enlarged to.
const CRISP: u32 = 512;

/// Of linear light, in the table that encodes it.
const SHADES: usize = 4096;

static LINEAR: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|byte| match byte as f32 / 255.0 {
        dark @ ..0.04045 => dark / 12.92,
        light => ((light + 0.055) / 1.055).powf(2.4),
    })
});

static ENCODED: LazyLock<[u8; SHADES + 1]> = LazyLock::new(|| {
    std::array::from_fn(|shade| {
        let darker = |pair: &&[f32]| (pair[0] + pair[1]) / 2.0 < shade as f32 / SHADES as f32;
        LINEAR.windows(2).take_while(darker).count() as u8
    })
});

fn is_pixel_art(image: &Image) -> bool {
    image.width.max(image.height) <= PIXEL_ART
}

/// The size of the first level. Its sides are powers of two, which halve evenly, and for which llvmpipe
/// needs only one form of a shader.
pub(super) fn size(image: &Image, longest: u32) -> (u32, u32) {
    let side = |side: u32| if is_pixel_art(image) { CRISP } else { (side - side / 8).next_power_of_two() };
    (side(image.width).min(longest), side(image.height).min(longest))
}

/// From the largest, of `size`, down to one texel.
pub(super) fn levels(image: &Image, size: (u32, u32)) -> Vec<Image> {
    let halve = |image: &Image| resize(image, ((image.width / 2).max(1), (image.height / 2).max(1)));
    let first = if is_pixel_art(image) { enlarge(image, size) } else { shrink(image, size) };
    std::iter::successors(Some(first), |last| (last.width.max(last.height) > 1).then(|| halve(last)))
        .collect()
}

fn paint((width, height): (u32, u32), texel: impl Fn(u32, u32) -> [u8; 4]) -> Image {
    let texels: Vec<_> = (0..width * height).map(|at| texel(at % width, at / width)).collect();
    Image { width, height, rgba: texels.into_flattened() }
}

fn texel(image: &Image, x: u32, y: u32) -> [u8; 4] {
    image.rgba.as_chunks().0[(y.min(image.height - 1) * image.width + x.min(image.width - 1)) as usize]
}

fn enlarge(image: &Image, size: (u32, u32)) -> Image {
    paint(size, |x, y| texel(image, x * image.width / size.0, y * image.height / size.1))
}

/// By halves at most, so that every texel counts.
fn shrink(image: &Image, size: (u32, u32)) -> Image {
    let step = (size.0.max(image.width / 2), size.1.max(image.height / 2));
    if size == (image.width, image.height) {
        Image { rgba: image.rgba.clone(), ..*image }
    } else if step == size {
        resize(image, size)
    } else {
        shrink(&resize(image, step), size)
    }
}

/// Mixes light rather than bytes, and weighs it by opacity, so that a cut-out gets no dark fringe.
fn resize(image: &Image, size: (u32, u32)) -> Image {
    let scale = Vec2::new(image.width as f32 / size.0 as f32, image.height as f32 / size.1 as f32);
    let (linear, encoded) = (&*LINEAR, &*ENCODED);
    paint(size, |x, y| {
        let at = ((Vec2::new(x as f32, y as f32) + 0.5) * scale - 0.5).max(Vec2::ZERO);
        let weighed = |right, down| {
            let [r, g, b, alpha] = texel(image, at.x as u32 + right, at.y as u32 + down).map(usize::from);
            Vec4::new(linear[r], linear[g], linear[b], 1.0) * (alpha as f32 + 0.01)
        };
        let [top, bottom] = [0, 1].map(|down| weighed(0, down).lerp(weighed(1, down), at.x.fract()));
        let sum = top.lerp(bottom, at.y.fract());
        let byte = |light: f32| encoded[((light / sum.w * SHADES as f32 + 0.5) as usize).min(SHADES)];
        [byte(sum.x), byte(sum.y), byte(sum.z), (sum.w + 0.5) as u8]
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn last_texel(even: [u8; 4], odd: [u8; 4]) -> Vec<u8> {
        let image = paint((128, 64), |x, y| if (x + y) % 2 == 0 { even } else { odd });
        levels(&image, size(&image, 2048)).pop().unwrap().rgba
    }

    #[test]
    fn black_and_white_mix_to_half_the_light() {
        assert!(matches!(last_texel([0, 0, 0, 255], [255; 4])[..], [187..=188, 187..=188, 187..=188, 255]));
    }

    #[test]
    fn what_is_clear_lends_no_colour() {
        assert_eq!(last_texel([0; 4], [200, 100, 50, 255]), [200, 100, 50, 128]);
    }

    #[test]
    fn any_size_ends_in_one_texel_by_halves() {
        let image = paint((700, 3), |_, _| [9; 4]);
        let levels = levels(&image, size(&image, 64));
        let sizes: Vec<_> = levels.iter().map(|level| (level.width, level.height)).collect();
        assert_eq!(sizes, [(64, 4), (32, 2), (16, 1), (8, 1), (4, 1), (2, 1), (1, 1)]);
        assert!(levels.iter().all(|level| level.rgba.iter().all(|&byte| byte == 9)));
    }
}
