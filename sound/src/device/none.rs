//! A system whose devices we do not know.

pub(crate) fn play(_: &crate::speaker::Feed) -> Result<(), ()> {
    Err(())
}
