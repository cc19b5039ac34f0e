//! `--osc`: Open Sound Control messages become calls of the prelude's `_osc`.

use std::net::{SocketAddr, UdpSocket};

use goal_low::Datum;
use orbi_peer::{Failure, spawn_module};
use orbi_proc::{Input, Outlet, Request};
use rosc::{OscPacket, OscType};

/// A longer packet is cut, and so refused. It also bounds how deep bundles nest.
const PACKET: usize = 4096;

pub(crate) fn bind(address: SocketAddr) -> Result<UdpSocket, Failure> {
    UdpSocket::bind(address).map_err(|cause| Failure::new(format!("cannot take OSC at {address}: {cause}")))
}

/// Until the process ends. What the kernel has no room for is dropped.
pub(crate) fn serve(socket: UdpSocket, kernel: Outlet) -> Result<(), Failure> {
    let listen = move || {
        let (mut packet, mut has_complained) = ([0; PACKET], false);
        while let Ok((length, source)) = socket.recv_from(&mut packet) {
            match rosc::decoder::decode_udp(&packet[..length]) {
                Ok((_, packet)) => deliver(packet, &kernel),
                Err(_) if std::mem::replace(&mut has_complained, true) => {}
                Err(_) => {
                    kernel.send(Input::Notice(format!("{source} sends what is not OSC; it is skipped")))
                }
            }
        }
        Ok(())
    };
    spawn_module("osc", listen).map(drop)
}

fn deliver(packet: OscPacket, kernel: &Outlet) {
    match packet {
        OscPacket::Bundle(bundle) => bundle.content.into_iter().for_each(|packet| deliver(packet, kernel)),
        OscPacket::Message(message) => {
            let args =
                vec![Datum::Text(message.addr), Datum::List(message.args.into_iter().map(datum).collect())];
            let _ = kernel.try_send(Input::Window(Request::Call { function: "_osc", args }));
        }
    }
}

fn datum(argument: OscType) -> Datum {
    match argument {
        OscType::Int(number) => Datum::Number(number.into()),
        OscType::Long(number) => Datum::Number(number as f64),
        OscType::Float(number) => Datum::Number(number.into()),
        OscType::Double(number) => Datum::Number(number),
        OscType::Bool(truth) => Datum::Bool(truth),
        OscType::String(text) => Datum::Text(text),
        _ => Datum::Nil,
    }
}
