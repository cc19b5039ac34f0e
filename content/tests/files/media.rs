//! Images and sounds.

use image::{ImageBuffer, Luma, Rgb, RgbImage};

use super::*;

/// A quarter of a second of 500 Hz at half strength, made from `wav` by `oggenc`, `flac` and `lame`.
pub(crate) const TONES: [(&str, &[u8]); 3] = [
    ("tone.ogg", include_bytes!("sounds/tone.ogg")),
    ("tone.flac", include_bytes!("sounds/tone.flac")),
    ("tone.mp3", include_bytes!("sounds/tone.mp3")),
];

/// The tone, in two channels of 16 bits.
pub(crate) fn wav(rate: u32, frames: u32) -> Vec<u8> {
    let fields = [16, 0x2_0001, rate, rate * 4, 0x10_0004].map(u32::to_le_bytes).concat();
    let sample = |at| (16384.0 * (std::f32::consts::TAU * 500.0 * at as f32 / rate as f32).sin()) as i16;
    let data: Vec<_> = (0..frames).flat_map(|at| [sample(at); 2]).flat_map(i16::to_le_bytes).collect();
    let [whole, length] = [frames * 4 + 36, frames * 4].map(u32::to_le_bytes);
    [b"RIFF".as_slice(), &whole, b"WAVEfmt ", &fields, b"data", &length, &data].concat()
}

/// White on the left and black on the right.
pub(crate) fn halves(format: ImageFormat) -> Vec<u8> {
    encode(RgbImage::from_fn(16, 8, |x, _| Rgb([if x < 8 { 255 } else { 0 }; 3])), format)
}

fn image(name: &str, bytes: &[u8]) -> Arc<orbi_content::Image> {
    let Content::Image(image) = Kingdom::new().with(name, bytes).content(name) else { panic!("no image") };
    image
}

#[test]
fn an_image_is_read_by_what_it_is_whatever_it_is_called() {
    for format in [ImageFormat::Png, ImageFormat::Jpeg, ImageFormat::WebP, ImageFormat::Bmp, ImageFormat::Tga]
    {
        let image = image("a.JPG", &halves(format));
        assert_eq!((image.width, image.height, image.rgba.len()), (16, 8, 512), "{format:?}");
        assert!(image.rgba[0] > 250 && image.rgba[60] < 5 && image.rgba[3] == 255, "{format:?}");
    }
}

#[test]
fn a_photograph_stands_as_its_camera_was_held() {
    let quarter_turn =
        b"\xff\xe1\0\x22Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0";
    let jpeg = halves(ImageFormat::Jpeg);
    let image = image("a.jpg", &[&jpeg[..2], quarter_turn, &jpeg[2..]].concat());
    assert_eq!((image.width, image.height), (8, 16));
    assert!(image.rgba[28] > 250 && image.rgba[480] < 5);
}

#[test]
fn a_height_map_keeps_sixteen_bits() {
    let levels = ImageBuffer::<Luma<u16>, _>::from_raw(2, 2, vec![0, 2, 100, 65_535]).unwrap();
    let bundle = Kingdom::new().with("a.png", encode(levels, ImageFormat::Png)).gather("a.png").bundle;
    let heights = orbi_content::heights(&bundle, 3).unwrap();
    let levels: Vec<_> = heights.iter().map(|height| (height * 65_535.0).round()).collect();
    assert_eq!((&levels[..4], levels[8]), (&[0.0, 1.0, 2.0, 50.0][..], 65_535.0));
}

#[test]
fn every_format_gives_the_same_tone() {
    for (name, bytes) in TONES.into_iter().chain([("tone.WAV", wav(8000, 2000).as_slice())]) {
        let Content::Sound(sound) = Kingdom::new().with(name, bytes).content(name) else {
            panic!("no sound")
        };
        assert_eq!((sound.rate, sound.seconds()), (8000, 0.25), "{name}");
        let middle = &sound.samples[802..1602];
        let rises = middle.windows(2).filter(|pair| pair[0] < 0.0 && pair[1] >= 0.0).count();
        let peak = middle.iter().copied().fold(0.0, f32::max);
        assert!(rises == 50 && (peak - 0.5).abs() < 0.05, "{name}: {rises} rises, up to {peak}");
    }
}

#[test]
fn a_sound_that_is_cut_short_plays_with_a_warning() {
    Kingdom::new().with("a.wav", &wav(8000, 8000)[..16_000]).warns("a.wav", "cut short");
}
