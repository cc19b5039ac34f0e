//! Rounded numbers, through the bytes that peers exchange.

use fastrand::Rng;
use goal_low::{Coarse, Datum, MAX_DEPTH};

fn carried(datum: &Datum, precision: f64) -> Option<Datum> {
    let bytes = postcard::to_stdvec(&Coarse::new(datum, precision)?).unwrap();
    Some(postcard::from_bytes::<Coarse>(&bytes).unwrap().restore(precision))
}

fn received(bytes: &[u8]) -> Option<Coarse> {
    postcard::from_bytes(&postcard::to_stdvec(bytes).unwrap()).ok()
}

#[test]
fn numbers_are_near_and_print_short() {
    let rng = &mut Rng::with_seed(1);
    for (precision, decimals) in
        [(0.1, 1), (0.01, 2), (0.05, 2), (0.25, 2), (1e-6, 6), (5.0, 0), (1.0 / 3.0, 99)]
    {
        for _ in 0..2_000 {
            let number = (rng.f64() - 0.5) * 10f64.powi(rng.i32(-2..7));
            let Some(Datum::Number(read)) = carried(&Datum::Number(number), precision) else {
                panic!("{number}")
            };
            assert!((read - number).abs() <= precision / 2.0, "{number} became {read}");
            assert!(read.to_string().split('.').nth(1).unwrap_or("").len() <= decimals, "{read}");
        }
    }
}

#[test]
fn lists_keep_their_shape() {
    let nested = Datum::List(vec![Datum::Number(-0.3), Datum::List(vec![]), Datum::vector([0.1, 0.2, 0.7])]);
    assert_eq!(carried(&nested, 0.1), Some(nested));
}

#[test]
fn a_position_takes_seven_bytes_and_their_count() {
    let coarse = Coarse::new(&Datum::vector([80.0, -80.0, 79.994]), 0.01).unwrap();
    assert_eq!(postcard::to_stdvec(&coarse).unwrap().len(), 8);
    assert_eq!(coarse.restore(0.01), Datum::vector([80.0, -80.0, 79.99]));
}

#[test]
fn what_cannot_be_rounded_is_refused() {
    let mixed = Datum::List(vec![Datum::Number(1.0), Datum::Nil]);
    for datum in [f64::NAN, f64::INFINITY, 1e14].map(Datum::Number).into_iter().chain([mixed]) {
        assert_eq!(Coarse::new(&datum, 0.01), None, "{datum}");
    }
    for precision in [0.0, -1.0, f64::NAN, f64::INFINITY, 5e-324] {
        assert_eq!(Coarse::new(&Datum::Number(1.0), precision), None, "{precision}");
    }
}

#[test]
fn garbage_is_refused_or_finite() {
    let nested = |depth| [vec![2; depth], vec![0, 0]].concat();
    assert!(received(&nested(MAX_DEPTH)).is_some());
    let lying = vec![0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0x7F];
    for garbage in [nested(MAX_DEPTH + 1), nested(1_000_000), vec![], vec![0], vec![0, 0, 0], lying] {
        assert_eq!(received(&garbage), None);
    }
    let largest = received(&[[0].as_slice(), &[0xFF; 7], &[0x7F]].concat()).unwrap();
    assert_eq!(largest.restore(1e300), Datum::Number(f64::MIN));
}
