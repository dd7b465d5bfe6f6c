//! Connects to another member, and makes sure that it is the right one.

use std::{
    io,
    net::IpAddr,
    time::{Duration, Instant},
};

use futures::future::{self, FutureExt};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpStream,
};
use tonic::transport::{Channel, Uri};
use zabra_api::peer::{Greeting, peer_client::PeerClient};
use zabra_base::{DiskId, Endpoint, MyId, Server};
use zabra_config::Topology;
use zabra_replica::Settings;
use zabra_security::PeerTls;
use zabra_zab::{Identity, Problem};

use super::{AddressBook, MAX_FRAME_BYTES, MAX_MESSAGE_BYTES, WINDOW_BYTES, seats::Seats};

/// The version of the peer protocol, and of the entries and snapshots that it carries.
const FORMAT_VERSION: u32 = 1;

/// How long a known IP address has to itself before DNS is asked too.
const HEAD_START: Duration = Duration::from_millis(50);

pub struct Dialler {
    pub me: MyId,
    pub server: Server,
    ip_address: Option<IpAddr>,
    incarnation: u64,
    pub seats: Mutex<Seats>,
    pub book: AddressBook,
    pub tls: Option<PeerTls>,
    pub election_timeout: Duration,
}

pub struct Connected {
    pub client: PeerClient<Channel>,
    pub incarnation: u64,
}

impl Dialler {
    pub fn new(settings: &Settings, disk: DiskId, tls: Option<PeerTls>) -> Self {
        let (book, mut ip_address) = (AddressBook::default(), None);
        match &settings.config.topology {
            Topology::Standalone => {}
            Topology::Listed(listed) => {
                for (&id, server) in &listed.roster.0 {
                    book.update(id, |known| known.listed = Some(server.clone()));
                }
            }
            Topology::Managed(managed) => ip_address = Some(managed.pod_ip),
        }
        let (me, server, election_timeout) =
            (settings.myid(), settings.own_server(), settings.config.timing.election_timeout);
        Self {
            me,
            server,
            ip_address,
            incarnation: rand::random(),
            seats: Mutex::new(Seats::new(disk)),
            book,
            tls,
            election_timeout,
        }
    }

    /// Tries every address that is known, and takes the first at which `to` answers.
    pub async fn connect(&self, to: MyId, port: fn(&Server) -> Endpoint) -> io::Result<Connected> {
        let whereabouts = self.book.watch(to).borrow().clone();
        let dns_delay = whereabouts.ip_address.map(|_| HEAD_START);
        let mut attempts = Vec::new();
        for endpoint in whereabouts.servers().into_iter().map(port) {
            if let Some(ip) = whereabouts.ip_address {
                attempts.push(self.attempt(to, endpoint.clone(), ip.to_string(), None).boxed());
            }
            attempts.push(self.attempt(to, endpoint.clone(), endpoint.host, dns_delay).boxed());
        }
        if attempts.is_empty() {
            return Err(io::Error::other("its address is not known"));
        }
        let (connected, _) =
            tokio::time::timeout(self.election_timeout * 2, future::select_ok(attempts)).await??;
        Ok(connected)
    }

    pub fn greeting(&self, to: MyId) -> Greeting {
        Greeting {
            format_version: FORMAT_VERSION,
            from: self.me.0,
            to: to.0,
            incarnation: self.incarnation,
            disk: self.seats.lock().own_disk.0,
            server: self.server.to_string(),
            ip_address: self.ip_address.map(|ip| ip.to_string()),
        }
    }

    /// Checks a greeting, and notes where its sender is.
    pub fn take_greeting(&self, greeting: &Greeting) -> Result<(), String> {
        let Greeting { format_version, from, to, .. } = *greeting;
        if format_version != FORMAT_VERSION {
            let me = self.me;
            return Err(format!(
                "member {from} speaks peer format {format_version}, member {me} only {FORMAT_VERSION}"
            ));
        }
        if to != self.me.0 {
            return Err(format!("this address belongs to member {}, not to member {to}", self.me));
        }
        let sender = Identity { id: MyId(from), disk: DiskId(greeting.disk) };
        if !self.seats.lock().admit(sender, greeting.incarnation, Instant::now(), self.election_timeout * 2) {
            return Err(Problem::DuplicateMyId(sender.id).to_string());
        }
        self.book.update(MyId(from), |known| {
            known.greeted = greeting.server.parse().ok();
            known.ip_address = greeting.ip_address.as_ref().and_then(|ip| ip.parse().ok());
            known.incarnation = Some(greeting.incarnation);
        });
        Ok(())
    }

    /// Connects to `address`, and expects the certificate of `endpoint`'s host there.
    async fn attempt(
        &self,
        to: MyId,
        endpoint: Endpoint,
        address: String,
        delay: Option<Duration>,
    ) -> io::Result<Connected> {
        if let Some(delay) = delay {
            tokio::time::sleep(delay).await;
        }
        let tcp = TcpStream::connect((address, endpoint.port)).await?;
        tcp.set_nodelay(true)?;
        let channel = match &self.tls {
            Some(tls) => self.channel(tls.connect(&endpoint.host, tcp).await?).await,
            None => self.channel(tcp).await,
        };
        let mut client = PeerClient::new(channel?).max_decoding_message_size(MAX_MESSAGE_BYTES);
        let answer = client.greet(self.greeting(to)).await;
        let answer = answer.map_err(|status| io::Error::other(status.message().to_owned()))?.into_inner();
        self.take_greeting(&answer).map_err(io::Error::other)?;
        Ok(Connected { client, incarnation: answer.incarnation })
    }

    /// A channel on this one connection. It does not reconnect, since whoever answered would be unchecked.
    async fn channel(
        &self,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) -> io::Result<Channel> {
        let mut stream = Some(TokioIo::new(stream));
        let connector =
            move |_: Uri| future::ready(stream.take().ok_or(io::Error::from(io::ErrorKind::BrokenPipe)));
        tonic::transport::Endpoint::from_static("http://peer")
            .initial_stream_window_size(WINDOW_BYTES)
            .initial_connection_window_size(WINDOW_BYTES)
            .max_frame_size(MAX_FRAME_BYTES)
            .connect_with_connector(tower::service_fn(connector))
            .await
            .map_err(io::Error::other)
    }
}
