use std::f64::consts::{PI, TAU};

use glam::DQuat;

use super::*;

const RATE: u32 = 48_000;

fn source(sound: &Arc<Sound>, maker: u64, at: DVec3) -> Source {
    let reach = Reach { at, volume: 1.0, range: 20.0 };
    Source { maker: Some(maker), sound: sound.clone(), reach, seconds: 0.0 }
}

/// A steady level, so that whatever changes in the mix is the mixer's doing.
fn level(level: f32) -> Arc<Sound> {
    Sound { rate: 8000, samples: vec![level; 800] }.into()
}

fn mix(mixer: &mut Mixer, seconds: f64) -> Vec<[f32; 2]> {
    let mut out = vec![[0.0; 2]; (seconds * f64::from(RATE)) as usize];
    out.chunks_mut(480).for_each(|block| mixer.mix(block, RATE));
    out
}

fn settled(listener: Listener, loops: Vec<Source>) -> [f32; 2] {
    let mut mixer = Mixer::default();
    mixer.listen(listener, |_| None);
    mixer.keep(loops);
    mix(&mut mixer, 0.2).pop().unwrap()
}

#[test]
fn left_is_left_until_the_listener_turns_and_the_power_stays() {
    let heard = |yaw| {
        let listener = Listener { at: DVec3::splat(1e9), facing: DQuat::from_rotation_y(yaw) };
        settled(listener, vec![source(&level(0.5), 1, listener.at - DVec3::X * 5.0)])
    };
    let [aside, ahead, turned] = [0.0, PI / 2.0, PI].map(heard);
    assert!(aside[0] > 5.0 * aside[1] && turned[1] > 5.0 * turned[0], "{aside:?} {turned:?}");
    assert!((ahead[0] - ahead[1]).abs() < 1e-5 && (power(ahead) - power(aside)).abs() < 1e-4);
}

#[test]
fn farther_is_quieter_and_out_of_range_costs_nothing() {
    let heard = |z| power(settled(Listener::default(), vec![source(&level(0.5), 1, DVec3::Z * z)])).sqrt();
    assert_eq!([0.0, 10.0, 20.0, 90.0].map(|z| (heard(z) * 1000.0).round()), [500.0, 125.0, 0.0, 0.0]);
    let mut mixer = Mixer::default();
    mixer.keep(vec![source(&level(0.5), 1, DVec3::Z * 21.0)]);
    mixer.once(source(&level(0.5), 1, DVec3::Z * 21.0));
    assert!(mixer.is_idle());
}

#[test]
fn nothing_clicks_on_a_start_a_leap_or_a_stop() {
    let (mut mixer, sound, mut out) = (Mixer::default(), level(0.5), vec![[0.0; 2]]);
    for places in [&[-2.0][..], &[2.0], &[]] {
        mixer.keep(places.iter().map(|&x| source(&sound, 1, DVec3::X * x)).collect());
        out.extend(mix(&mut mixer, 0.2));
    }
    mixer.once(source(&sound, 1, DVec3::ZERO));
    out.extend(mix(&mut mixer, 0.2));
    let steepest = out.windows(2).map(|it| (it[1][0] - it[0][0]).abs()).fold(0.0, f32::max);
    assert!((0.001..0.005).contains(&steepest), "{steepest}");
    assert!(mixer.is_idle());
}

#[test]
fn a_tone_keeps_its_pitch_at_another_rate_and_across_its_loop() {
    let wave = |at: usize, rate: u32| 0.5 * (TAU * 440.0 * at as f64 / f64::from(rate)).sin() as f32;
    let tone = Sound { rate: 11_025, samples: (0..2205).map(|at| wave(at, 11_025)).collect() }.into();
    let mut mixer = Mixer::default();
    mixer.keep(vec![source(&tone, 1, DVec3::ZERO)]);
    for (at, [left, _]) in mix(&mut mixer, 0.5).into_iter().enumerate().skip(9000) {
        assert!((left * 2_f32.sqrt() - wave(at, RATE)).abs() < 0.001, "frame {at}");
    }
}

#[test]
fn a_crowd_is_cut_to_its_nearest_and_stays_within_full_scale() {
    let (near, far) = (level(0.01), level(-1.0));
    let nearest = (0..MAX_HEARD as u64).map(|id| source(&near, id, DVec3::ZERO));
    let crowd: Vec<_> = (100..1100).map(|id| source(&far, id, DVec3::Z)).chain(nearest).collect();
    let mut mixer = Mixer::default();
    crowd.iter().for_each(|source| mixer.once(source.clone()));
    assert_eq!(mixer.voices.len(), MAX_VOICES);
    for heard in [mix(&mut mixer, 0.05).pop().unwrap(), settled(Listener::default(), crowd.clone())] {
        assert!((power(heard).sqrt() - 0.32).abs() < 0.001, "{heard:?}");
    }
    let din = settled(Listener::default(), crowd[..100].into());
    assert!((-1.0..-0.9).contains(&din[0]), "{din:?}");
}

#[test]
fn a_sound_that_plays_once_follows_its_maker() {
    let mut mixer = Mixer::default();
    mixer.once(source(&level(0.5), 7, DVec3::NEG_X));
    mixer.listen(Listener::default(), |maker| (maker == 7).then_some(DVec3::X));
    let [left, right] = mix(&mut mixer, 0.09).pop().unwrap();
    assert!(right > 5.0 * left);
}

#[test]
fn no_number_from_a_script_spoils_the_mix() {
    let odd = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY, f64::MAX, -1.0, 0.0, 1.0];
    for (x, volume, range) in odd.iter().flat_map(|&x| odd.iter().flat_map(move |&v| odd.map(|r| (x, v, r))))
    {
        let mut mixer = Mixer::default();
        let reach = Reach { at: DVec3::new(x, 0.0, 0.0), volume, range };
        mixer.once(Source { reach, ..source(&level(1.0), 1, DVec3::ZERO) });
        assert!(mix(&mut mixer, 0.005).as_flattened().iter().all(|it| it.abs() <= 1.0), "{reach:?}");
    }
}
