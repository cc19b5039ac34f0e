//! WGS 84 and a world's axes: X is east of the origin, Y up, and Z south.

use std::str::FromStr;

use dis_rs::utils::{ecef_to_geodetic_lla, geodetic_lla_to_ecef};
use glam::{DMat3, DQuat, DVec3, EulerRot};

/// Metres from the earth's centre between which a place is believed: below the deepest sea, and beyond the moon.
const BELIEVABLE: std::ops::Range<f64> = 6.3e6..1e9;

/// Degrees north and east, and metres up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Fix {
    pub(crate) lat: f64,
    pub(crate) lon: f64,
    pub(crate) alt: f64,
}

impl Fix {
    pub(crate) fn new(lat: f64, lon: f64, alt: f64) -> Option<Self> {
        (lat.abs() <= 90.0 && lon.abs() <= 180.0 && (-5e4..1e9).contains(&alt)).then_some(Self {
            lat,
            lon,
            alt,
        })
    }

    /// `None` for the centre, where a source with no fix puts things.
    pub(crate) fn of(point: DVec3) -> Option<Self> {
        let (lat, lon, alt) =
            BELIEVABLE.contains(&point.length()).then(|| ecef_to_geodetic_lla(point.x, point.y, point.z))?;
        Self::new(lat.to_degrees(), lon.to_degrees(), alt)
    }

    /// From the earth's centre, in its axes.
    pub(crate) fn point(self) -> DVec3 {
        geodetic_lla_to_ecef(self.lat.to_radians(), self.lon.to_radians(), self.alt).into()
    }

    /// East, up and south there, in the earth's axes.
    pub(crate) fn level(self) -> DQuat {
        let ((sin_lat, cos_lat), (sin_lon, cos_lon)) =
            (self.lat.to_radians().sin_cos(), self.lon.to_radians().sin_cos());
        let east = DVec3::new(-sin_lon, cos_lon, 0.0);
        let up = DVec3::new(cos_lat * cos_lon, cos_lat * sin_lon, sin_lat);
        DQuat::from_mat3(&DMat3::from_cols(east, up, east.cross(up)))
    }
}

impl FromStr for Fix {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let numbers: Result<Vec<f64>, _> = text.split(',').map(|it| it.trim().parse()).collect();
        let fix = match numbers.unwrap_or_default()[..] {
            [lat, lon] => Self::new(lat, lon, 0.0),
            [lat, lon, alt] => Self::new(lat, lon, alt),
            _ => None,
        };
        fix.ok_or("expected a latitude within 90 degrees and a longitude within 180, as in 48.86,2.35")
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Origin {
    point: DVec3,
    /// From the world's axes to the earth's.
    pub(crate) turn: DQuat,
}

impl Origin {
    pub(crate) fn at(fix: Fix) -> Self {
        Self { point: fix.point(), turn: fix.level() }
    }

    pub(crate) fn pos_of(&self, point: DVec3) -> DVec3 {
        self.turn.inverse() * (point - self.point)
    }

    pub(crate) fn point_of(&self, pos: DVec3) -> DVec3 {
        self.point + self.turn * pos
    }
}

/// Pitch, yaw and roll, as a Thing has them.
pub(crate) fn rot_of(turn: DQuat) -> DVec3 {
    let (yaw, pitch, roll) = turn.to_euler(EulerRot::YXZ);
    DVec3::new(pitch, yaw, roll)
}

pub(crate) fn turn_of(rot: DVec3) -> DQuat {
    DQuat::from_euler(EulerRot::YXZ, rot.y, rot.x, rot.z)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn north_is_minus_z_and_the_earth_falls_away() {
        let origin = Origin::at("45,7".parse().unwrap());
        // A degree of latitude is 111,132 m here, and one of longitude 78,847 m.
        let [north, east] =
            ["45.01,7", "45,7.01,10"].map(|it| origin.pos_of(it.parse::<Fix>().unwrap().point()));
        assert!(north.abs_diff_eq(DVec3::new(0.0, -0.097, -1111.32), 0.01), "{north}");
        assert!(east.abs_diff_eq(DVec3::new(788.47, 9.95, -0.05), 0.01), "{east}");
        let back = Fix::of(origin.point_of(east)).unwrap();
        assert!((back.lon - 7.01).abs() < 1e-9 && (back.alt - 10.0).abs() < 1e-4);
        assert_eq!([DVec3::ZERO, DVec3::NAN].map(Fix::of), [None; 2]);
    }
}
