//! Positional sound: the mixer and the device.
