//! Reads images.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader};

use crate::Image;
use crate::limits::{MAX_PIXELS, MAX_SIDE};

/// Adds to `pixels`, the count of those that the asset has already.
pub(crate) fn read(bytes: &[u8], pixels: &mut usize) -> Result<Image, String> {
    let image = upright(bytes, pixels)?.into_rgba8();
    Ok(Image { width: image.width(), height: image.height(), rgba: image.into_raw() })
}

pub(crate) fn heights(bytes: &[u8], side: usize) -> Result<Vec<f32>, String> {
    let image = upright(bytes, &mut 0)?.into_luma16();
    let (width, height) = image.dimensions();
    // In whole numbers, so that every platform finds the same ground.
    let steps = side.max(2) as u64 - 1;
    let between = |step: usize, length: u32| {
        let place = step as u64 * u64::from(length - 1);
        let (before, part) = ((place / steps) as u32, place % steps);
        [(before, steps - part), ((before + 1).min(length - 1), part)]
    };
    let level = |at: usize| {
        let along = |y| between(at % side, width).map(|(x, share)| u64::from(image[(x, y)][0]) * share);
        let rows = between(at / side, height).map(|(y, share)| along(y).iter().sum::<u64>() * share);
        (rows.iter().sum::<u64>() as f64 / (steps * steps * u64::from(u16::MAX)) as f64) as f32
    };
    Ok((0..side * side).map(level).collect())
}

fn upright(bytes: &[u8], pixels: &mut usize) -> Result<DynamicImage, String> {
    // Files are often misnamed, so the first bytes decide. TGA alone has no mark there.
    let is_tga = matches!(bytes, [_, 0 | 1, 1..=3 | 9..=11, ..]);
    let format = match image::guess_format(bytes) {
        Ok(format) if format.reading_enabled() => format,
        _ if is_tga => ImageFormat::Tga,
        _ => return Err("it is not a PNG, JPEG, WebP, BMP or TGA image".into()),
    };
    let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder().map_err(cause)?;
    let (width, height) = decoder.dimensions();
    if width.max(height) > MAX_SIDE {
        return Err(format!("it is {width} x {height} pixels, and the limit is {MAX_SIDE} x {MAX_SIDE}"));
    }
    let total = *pixels + width as usize * height as usize;
    if total == *pixels {
        return Err("it has no pixels".into());
    }
    if total > MAX_PIXELS {
        return Err(format!("with it the model has more than {MAX_PIXELS} pixels, which is the limit"));
    }
    *pixels = total;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    let mut image = DynamicImage::from_decoder(decoder).map_err(cause)?;
    image.apply_orientation(orientation);
    Ok(image)
}

fn cause(error: ImageError) -> String {
    let detail = crate::reading::brief(error.to_string().trim());
    match error {
        ImageError::Limits(_) => {
            format!("it is larger than {MAX_SIDE} x {MAX_SIDE} pixels, which is the limit")
        }
        ImageError::Unsupported(_) => format!("its kind of image is not supported ({detail})"),
        ImageError::IoError(_) => "it is cut short".into(),
        _ => format!("it is damaged ({detail})"),
    }
}
