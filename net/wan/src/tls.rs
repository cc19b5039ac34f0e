//! TLS, as tunnels between Zenoh's TCP on loopback and the far end. Zenoh 1.10's own TLS link reads and writes one
//! connection from two threads at once, which under load corrupts memory.

use std::collections::BTreeMap;
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use orbi_net::WorldKey;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::io::{AsyncRead, AsyncWrite, BufReader, copy_buf, split};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Handle};
use tokio::sync::{Semaphore, oneshot};
use tokio::time::{sleep, timeout};
use tokio_rustls::rustls::pki_types::{PrivateKeyDer, ServerName};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{ClientConfig, RootCertStore, ServerConfig};
use tokio_rustls::{TlsAcceptor, TlsConnector};

use crate::Address;

/// What PKCS #8 puts before an Ed25519 secret (RFC 8410).
const PKCS8_ED25519: [u8; 16] = *b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

/// Every certificate's. A listener cannot know the names that it is dialled by.
const NAME: &str = "orbi";

const HANDSHAKE: Duration = Duration::from_secs(5);

/// Connections at one address, and the bytes that each has in hand.
const CONNECTIONS: usize = 1024;
const BUFFER: usize = 64 << 10;

/// For each tunnel, the address that Zenoh sees, and the far end's.
pub(crate) type Aliases = Arc<Mutex<BTreeMap<SocketAddr, SocketAddr>>>;

/// Dropping it closes them.
pub(crate) struct Tunnels {
    acceptor: TlsAcceptor,
    connector: TlsConnector,
    aliases: Aliases,
    runtime: Handle,
    _stop: oneshot::Sender<()>,
}

impl Tunnels {
    /// Each holder of the key is the same authority, and gives itself a certificate. Neither end takes another.
    pub(crate) fn new(key: &WorldKey, aliases: Aliases) -> zenoh::Result<Self> {
        let secret = [&PKCS8_ED25519[..], &key.derive("orbi 1 certificate authority")].concat();
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "orbi world");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::try_from(secret)?)?;
        let own = KeyPair::generate()?;
        let chain =
            vec![CertificateParams::new([NAME.to_owned()])?.signed_by(&own, &authority)?.der().clone()];
        let (own, mut roots) = (PrivateKeyDer::Pkcs8(own.serialize_der().into()), RootCertStore::empty());
        roots.add(authority.der().clone())?;

        #[allow(
            deprecated,
            reason = "it has no post-quantum exchange, but all that passes is encrypted already"
        )]
        let provider = Arc::new(tokio_rustls::rustls::crypto::ring::default_provider());
        let verifier =
            WebPkiClientVerifier::builder_with_provider(roots.clone().into(), provider.clone()).build()?;
        let server =
            ServerConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        let server = server.with_client_cert_verifier(verifier);
        let acceptor = Arc::new(server.with_single_cert(chain.clone(), own.clone_key())?).into();
        let client = ClientConfig::builder_with_provider(provider).with_safe_default_protocol_versions()?;
        let client = client.with_root_certificates(roots).with_client_auth_cert(chain, own)?;

        let (runtime, (stop, stopped)) =
            (Builder::new_current_thread().enable_all().build()?, oneshot::channel());
        let handle = runtime.handle().clone();
        thread::Builder::new().name("tls".into()).spawn(move || runtime.block_on(stopped))?;
        Ok(Self { acceptor, connector: Arc::new(client).into(), aliases, runtime: handle, _stop: stop })
    }

    /// Passes those who have the key from `address` on to Zenoh.
    pub(crate) fn listen(&self, address: &Address, zenoh: SocketAddr) -> io::Result<()> {
        let (acceptor, aliases) = (self.acceptor.clone(), self.aliases.clone());
        self.serve(std::net::TcpListener::bind(address.host_and_port())?, move |far| {
            let (acceptor, aliases) = (acceptor.clone(), aliases.clone());
            async move {
                let (end, far) = (far.peer_addr()?, timeout(HANDSHAKE, acceptor.accept(far)).await??);
                let near = TcpStream::connect(zenoh).await?;
                join([near.local_addr()?, end], &aliases, near, far).await
            }
        })
    }

    /// Gives the address for Zenoh to dial.
    pub(crate) fn connect(&self, address: &Address) -> io::Result<SocketAddr> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let (alias, address) = (listener.local_addr()?, address.host_and_port());
        let (connector, aliases) = (self.connector.clone(), self.aliases.clone());
        self.serve(listener, move |near| {
            let (connector, aliases, address) = (connector.clone(), aliases.clone(), address.clone());
            async move {
                let far = timeout(HANDSHAKE, TcpStream::connect(address)).await??;
                far.set_nodelay(true)?;
                let (end, name) = (far.peer_addr()?, ServerName::try_from(NAME).map_err(io::Error::other)?);
                join([alias, end], &aliases, near, timeout(HANDSHAKE, connector.connect(name, far)).await??)
                    .await
            }
        })?;
        Ok(alias)
    }

    fn serve<F>(
        &self,
        listener: std::net::TcpListener,
        take: impl Fn(TcpStream) -> F + Send + 'static,
    ) -> io::Result<()>
    where
        F: Future<Output = io::Result<()>> + Send + 'static,
    {
        let _context = self.runtime.enter();
        listener.set_nonblocking(true)?;
        let (listener, room) = (TcpListener::from_std(listener)?, Arc::new(Semaphore::new(CONNECTIONS)));
        self.runtime.spawn(async move {
            while let Ok(seat) = room.clone().acquire_owned().await {
                match listener
                    .accept()
                    .await
                    .and_then(|(stream, _)| stream.set_nodelay(true).map(|()| stream))
                {
                    Ok(stream) => {
                        let tunnel = take(stream);
                        tokio::spawn(async move { drop((tunnel.await, seat)) });
                    }
                    // As when the process has run out of files.
                    Err(_) => sleep(HANDSHAKE / 50).await,
                }
            }
        });
        Ok(())
    }
}

/// Until either end closes: the other may never answer.
async fn join(
    [alias, end]: [SocketAddr; 2],
    aliases: &Aliases,
    near: TcpStream,
    far: impl AsyncRead + AsyncWrite,
) -> io::Result<()> {
    near.set_nodelay(true)?;
    aliases.lock().unwrap().insert(alias, end);
    let ((from_near, mut to_near), (from_far, mut to_far)) = (near.into_split(), split(far));
    let (mut from_near, mut from_far) =
        (BufReader::with_capacity(BUFFER, from_near), BufReader::with_capacity(BUFFER, from_far));
    let outcome = tokio::select! {
        outcome = copy_buf(&mut from_near, &mut to_far) => outcome,
        outcome = copy_buf(&mut from_far, &mut to_near) => outcome,
    };
    aliases.lock().unwrap().remove(&alias);
    outcome.map(drop)
}
