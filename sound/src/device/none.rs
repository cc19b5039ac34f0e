//! A system whose devices we do not know.

pub(crate) fn play(_: &crate::speaker::Feed) -> Result<(), ()> {
    Err(())
}

pub(crate) fn record(_: &mut dyn FnMut(&[f32]) -> bool) -> Result<(), &'static str> {
    Err("this system's devices are not known")
}
