//! PulseAudio's protocol, which PipeWire also speaks. It needs no library of the system's.

use std::error::Error;
use std::io::{BufReader, Read};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use pulseaudio::protocol::stream::{BufferAttr, StreamFlags};
use pulseaudio::protocol::{
    self, AuthParams, AuthReply, ChannelMap, Command, CommandReply, CreatePlaybackStreamReply,
    CreateRecordStreamReply, PlaybackStreamParams, Prop, Props, RecordStreamParams, SampleFormat, SampleSpec,
    SetClientNameReply,
};

use crate::speaker::Feed;

const RATE: u32 = 48_000;
const FRAME_BYTES: usize = size_of::<[f32; 2]>();

/// What is mixed at a time: 10 ms, for which the drawing thread may have to wait.
const BLOCK: usize = 480;

/// Blocks between the mixer and the ear. Fewer would stutter while the processor draws the picture.
const BLOCKS_AHEAD: u32 = 6;

/// A server that says nothing for this long is given up.
const PATIENCE: Duration = Duration::from_secs(5);

type Result<T> = std::result::Result<T, Box<dyn Error>>;

struct Server {
    socket: BufReader<UnixStream>,
    version: u16,
}

impl Server {
    fn connect() -> Result<Self> {
        let socket = UnixStream::connect(pulseaudio::socket_path_from_env().ok_or("no server")?)?;
        socket.set_read_timeout(Some(PATIENCE))?;
        socket.set_write_timeout(Some(PATIENCE))?;
        let mut server = Self { socket: BufReader::new(socket), version: protocol::MAX_VERSION };

        // Every client shows the user's cookie. A server on the same machine seldom asks for more than its size.
        let cookie = pulseaudio::cookie_path_from_env().and_then(|path| std::fs::read(path).ok());
        let cookie = cookie.unwrap_or(vec![0; 256]);
        let auth = AuthParams { version: server.version, supports_shm: false, supports_memfd: false, cookie };
        server.version = server.version.min(server.ask::<AuthReply>(&Command::Auth(auth))?.version);
        server.ask::<SetClientNameReply>(&Command::SetClientName(named(Prop::ApplicationName)))?;
        Ok(server)
    }

    fn ask<R: CommandReply>(&mut self, command: &Command) -> Result<R> {
        protocol::write_command_message(self.socket.get_mut(), 0, command, self.version)?;
        Ok(protocol::read_reply_message(&mut self.socket, self.version)?.1)
    }
}

fn named(property: Prop) -> Props {
    let mut props = Props::new();
    props.set(property, c"orbi");
    props
}

/// Plays for as long as the feed is wanted.
pub(crate) fn play(feed: &Feed) -> Result<()> {
    let mut server = Server::connect()?;
    let block_bytes = (BLOCK * FRAME_BYTES) as u32;
    let stream: CreatePlaybackStreamReply =
        server.ask(&Command::CreatePlaybackStream(PlaybackStreamParams {
            sample_spec: SampleSpec { format: SampleFormat::Float32Le, channels: 2, sample_rate: RATE },
            channel_map: ChannelMap::stereo(),
            buffer_attr: BufferAttr {
                target_length: BLOCKS_AHEAD * block_bytes,
                minimum_request_length: block_bytes,
                ..BufferAttr::default()
            },
            flags: StreamFlags { adjust_latency: true, ..StreamFlags::default() },
            props: named(Prop::MediaName),
            ..PlaybackStreamParams::default()
        }))?;

    let mut owed = stream.requested_bytes as usize;
    while feed.is_wanted() {
        if owed >= FRAME_BYTES {
            let block = &mut [[0.0; 2]; BLOCK][..BLOCK.min(owed / FRAME_BYTES)];
            feed.fill(block, RATE);
            let bytes: Vec<_> = block.as_flattened().iter().flat_map(|sample| sample.to_le_bytes()).collect();
            protocol::write_memblock(server.socket.get_mut(), stream.channel, &bytes, 0)?;
            owed -= bytes.len();
            continue;
        }
        match protocol::read_command_message(&mut server.socket, server.version)?.1 {
            Command::Request(request) => owed += request.length as usize,
            Command::PlaybackStreamKilled(_) => return Err("the device is gone".into()),
            _ => {}
        }
    }
    Ok(())
}

/// Gives `hear` one channel at 48 kHz for as long as that says to go on.
pub(crate) fn record(hear: &mut dyn FnMut(&[f32]) -> bool) -> Result<()> {
    let mut server = Server::connect()?;
    let stream: CreateRecordStreamReply = server.ask(&Command::CreateRecordStream(RecordStreamParams {
        sample_spec: SampleSpec { format: SampleFormat::Float32Le, channels: 1, sample_rate: RATE },
        channel_map: ChannelMap::mono(),
        buffer_attr: BufferAttr {
            fragment_size: (2 * BLOCK * size_of::<f32>()) as u32,
            ..BufferAttr::default()
        },
        flags: StreamFlags { adjust_latency: true, ..StreamFlags::default() },
        props: named(Prop::MediaName),
        ..RecordStreamParams::default()
    }))?;
    loop {
        let (descriptor, mut bytes) = (protocol::read_descriptor(&mut server.socket)?, Vec::new());
        server.socket.by_ref().take(descriptor.length.into()).read_to_end(&mut bytes)?;
        let samples = bytes.as_chunks().0.iter().filter(|_| descriptor.channel == stream.channel);
        if !hear(&samples.map(|&it| f32::from_le_bytes(it)).collect::<Vec<_>>()) {
            return Ok(());
        }
    }
}
