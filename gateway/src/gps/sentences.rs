//! Lines to fixes. A receiver gives one fix in several sentences, and only GGA has its altitude.

use nmea::sentences::FixType;
use nmea::sentences::rmc::RmcStatusOfFix;
use nmea::{Error, ParseResult};

use crate::earth::Fix;

const DAY: f64 = 86_400.0;

/// With its seconds, which go on past midnight.
type Timed = (Fix, f64);

#[derive(Default)]
pub(super) struct Sentences {
    /// A fix with no altitude, which waits for a GGA of its time unless the last one had none.
    waiting: Option<Timed>,
    lacks_gga: bool,
    last: Option<Timed>,
}

impl Sentences {
    pub(super) fn read(&mut self, line: &[u8]) -> Result<Vec<Timed>, &'static str> {
        // Loggers put their own words before a sentence.
        let Some(start) = line.iter().rposition(|&it| it == b'$') else {
            return if line.trim_ascii().is_empty() { Ok(Vec::new()) } else { Err("malformed") };
        };
        let sentence = line[start..].trim_ascii();
        let (is_fixed, lat, lon, alt) = match nmea::parse_bytes(sentence) {
            Ok(ParseResult::GGA(it)) => {
                let is_fixed = it.fix_type.is_some_and(|it| it != FixType::Invalid);
                // The decimal that it sent, and not the nearest to its f32.
                (is_fixed, it.latitude, it.longitude, it.altitude.and_then(|it| it.to_string().parse().ok()))
            }
            Ok(ParseResult::RMC(it)) => (it.status_of_fix != RmcStatusOfFix::Invalid, it.lat, it.lon, None),
            Ok(ParseResult::GLL(it)) => (it.valid, it.latitude, it.longitude, None),
            Err(Error::ChecksumMismatch { .. }) => return Err("bad checksum"),
            _ if !matches!(sentence.get(3..6), Some(b"GGA" | b"RMC" | b"GLL")) => return Ok(Vec::new()),
            _ if sentence.windows(4).any(|it| it == b",,,,") => return Err("no fix"),
            _ => return Err("malformed"),
        };
        let (lat, lon) = lat.zip(lon).filter(|&it| is_fixed && it != (0.0, 0.0)).ok_or("no fix")?;
        let fix =
            Fix::new(lat, lon, alt.or(self.last.map(|it| it.0.alt)).unwrap_or(0.0)).ok_or("malformed")?;
        let before = self.waiting.or(self.last).map_or(0.0, |it| it.1);
        let of_day = time_in(sentence).unwrap_or(before % DAY + 1.0);
        let seconds = of_day + ((before - of_day) / DAY).round().max(0.0) * DAY;

        let older = self.waiting.take().filter(|it| it.1 != seconds);
        self.lacks_gga = alt.is_none() && (self.lacks_gga || older.is_some());
        let is_known = self.last.is_some_and(|it| it.1 == seconds);
        let now = (alt.is_some() || self.lacks_gga && !is_known).then_some((fix, seconds));
        self.waiting = (now.is_none() && !is_known).then_some((fix, seconds));
        self.last = now.or(self.last);
        Ok(older.into_iter().chain(now).collect())
    }

    pub(super) fn end(self) -> Option<Timed> {
        self.waiting
    }
}

/// Seconds since midnight.
fn time_in(sentence: &[u8]) -> Option<f64> {
    let field =
        str::from_utf8(sentence).ok()?.split(',').nth(if &sentence[3..6] == b"GLL" { 5 } else { 1 })?;
    let part = |text: Option<&str>| text?.parse::<f64>().ok().filter(|it| (0.0..61.0).contains(it));
    Some(part(field.get(..2))? * 3600.0 + part(field.get(2..4))? * 60.0 + part(field.get(4..))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(sentences: &mut Sentences, body: &str) -> Result<Vec<[f64; 3]>, &'static str> {
        let line = format!("${body}*{:02X}\r\n", body.bytes().fold(0, |sum, it| sum ^ it));
        Ok(sentences.read(line.as_bytes())?.into_iter().map(|(fix, time)| [fix.lat, fix.alt, time]).collect())
    }

    fn rmc(time: &str) -> String {
        format!("GNRMC,{time},A,4830.000,S,01115.000,W,0.0,0.0,010126,,,A")
    }

    #[test]
    fn a_fix_comes_once_with_its_altitude_and_its_time_goes_past_midnight() {
        let mut sentences = Sentences::default();
        let gga = |time| format!("GPGGA,{time},4830.000,S,01115.000,W,1,08,0.9,545.4,M,46.9,M,,");
        let fixes =
            [rmc("235959"), gga("235959"), gga("000000"), rmc("000000")].map(|it| read(&mut sentences, &it));
        assert_eq!(fixes.map(Result::unwrap).concat(), [[-48.5, 545.4, 86_399.0], [-48.5, 545.4, 86_400.0]]);
        assert!(sentences.end().is_none());
    }

    #[test]
    fn a_receiver_with_no_gga_is_heard_from_its_second_fix_on() {
        let mut sentences = Sentences::default();
        let counts = ["000001", "000002", "000003"].map(|it| read(&mut sentences, &rmc(it)).unwrap().len());
        assert_eq!(counts, [0, 2, 1]);
    }

    #[test]
    fn what_has_no_place_is_refused_with_its_cause() {
        let mut sentences = Sentences::default();
        for body in [
            "GPGGA,,,,,,0,,,,,,,,",
            "GPGGA,120000,0000.000,N,00000.000,E,1,08,0.9,0.0,M,0.0,M,,",
            &rmc("120000").replace(",A,4", ",V,4"),
        ] {
            assert_eq!(read(&mut sentences, body), Err("no fix"), "{body}");
        }
        assert_eq!(read(&mut sentences, &rmc("120000").replace("4830", "9930")), Err("malformed"));
        assert_eq!(sentences.read(format!("${}*00", rmc("120000")).as_bytes()), Err("bad checksum"));
        let mut chance = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut body = rmc("120000").into_bytes();
            body[chance.usize(..50)] = chance.u8(32..127);
            let fixes = read(&mut sentences, str::from_utf8(&body[..chance.usize(..=body.len())]).unwrap());
            assert!(fixes.unwrap_or_default().concat().iter().all(|it| it.is_finite()));
        }
    }
}
