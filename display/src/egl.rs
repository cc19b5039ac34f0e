//! An OpenGL context that needs no window and no display server.

#![allow(unsafe_code)]

use std::ffi::{CString, c_void};
use std::rc::Rc;

use glium::SwapBuffersError;
use glium::backend::{Backend, Context};
use glium::debug::DebugCallbackBehavior;
use glium::glutin::api::egl::context::PossiblyCurrentContext;
use glium::glutin::api::egl::device::Device;
use glium::glutin::api::egl::display::Display;
use glium::glutin::config::{Api, ConfigSurfaceTypes, ConfigTemplateBuilder};
use glium::glutin::prelude::*;

use crate::{Error, context_attributes};

/// A context on the first device that gives one. Graphics cards come before software.
pub(crate) fn context() -> Result<Rc<Context>, Error> {
    let devices = Device::query_devices().map_err(|cause| Error::NoGl(format!("no EGL: {cause}")))?;
    let mut failure = "EGL has no device".to_owned();
    let mut devices: Vec<_> = devices.collect();
    devices.sort_by_key(|device| device.extensions().contains("EGL_MESA_device_software"));
    for device in devices {
        match open(&device) {
            Ok(context) => return Ok(context),
            Err(cause) => failure = format!("EGL: {cause}"),
        }
    }
    Err(Error::NoGl(failure))
}

fn open(device: &Device) -> Result<Rc<Context>, Box<dyn std::error::Error>> {
    // SAFETY: no native display is passed, so there is none to outlive.
    let display = unsafe { Display::with_device(device, None) }?;
    let template = ConfigTemplateBuilder::new().with_surface_type(ConfigSurfaceTypes::empty());
    let template = template.with_api(Api::OPENGL).build();
    // SAFETY: the template names no native window.
    let config = unsafe { display.find_configs(template) }?.next().ok_or("no configuration")?;
    // SAFETY: nor do the attributes.
    let context = unsafe { display.create_context(&config, &context_attributes(None)) }?;
    let backend = Surfaceless { context: context.make_current_surfaceless()?, display };
    // SAFETY: the backend owns the context, and with `true` glium makes it current before each use.
    Ok(unsafe { Context::new(backend, true, DebugCallbackBehavior::Ignore) }?)
}

struct Surfaceless {
    context: PossiblyCurrentContext,
    display: Display,
}

// SAFETY: the addresses and the currency reported are those of the one context that this owns.
unsafe impl Backend for Surfaceless {
    fn swap_buffers(&self) -> Result<(), SwapBuffersError> {
        Ok(())
    }

    unsafe fn get_proc_address(&self, symbol: &str) -> *const c_void {
        CString::new(symbol).map_or(std::ptr::null(), |symbol| self.display.get_proc_address(&symbol))
    }

    /// There is no default framebuffer: everything is drawn on a canvas.
    fn get_framebuffer_dimensions(&self) -> (u32, u32) {
        (1, 1)
    }

    fn resize(&self, _: (u32, u32)) {}

    fn is_current(&self) -> bool {
        self.context.is_current()
    }

    unsafe fn make_current(&self) {
        self.context.make_current_surfaceless().expect("a context that was current once can be again");
    }
}
