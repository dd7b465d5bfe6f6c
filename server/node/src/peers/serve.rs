//! The listening side.

use std::{
    convert::Infallible,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures::{
    StreamExt, future,
    stream::{self, BoxStream},
};
use tokio::{net::TcpListener, time::timeout};
use tonic::{Request, Response, Status, Streaming, service::Routes, transport::Server};
use zabra_api::peer::{
    self as pb,
    peer_server::{Peer, PeerServer},
};
use zabra_base::MyId;
use zabra_zab::{Input, LinkId};

use super::{Dialler, MAX_FRAME_BYTES, MAX_MESSAGE_BYTES, WINDOW_BYTES, codec::Message, links};
use crate::{driver::Events, net};

const HANDSHAKES_AT_ONCE: usize = 256;
const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(5);

/// Only frees the connections of members that vanished. ZAB notices failures by itself, and sooner.
const KEEPALIVE: Duration = Duration::from_secs(30);

pub struct PeerService {
    dialler: Arc<Dialler>,
    events: Events,
    accepted_links: AtomicU64,
}

impl PeerService {
    pub fn routes(dialler: Arc<Dialler>, events: Events) -> Routes {
        let service = Self { dialler, events, accepted_links: AtomicU64::new(0) };
        Routes::new(PeerServer::new(service).max_decoding_message_size(MAX_MESSAGE_BYTES))
    }
}

#[tonic::async_trait]
impl Peer for PeerService {
    type FollowStream = BoxStream<'static, Result<pb::ToLearner, Status>>;

    async fn greet(&self, request: Request<pb::Greeting>) -> Result<Response<pb::Greeting>, Status> {
        self.dialler.take_greeting(request.get_ref()).map_err(Status::failed_precondition)?;
        Ok(Response::new(self.dialler.greeting(MyId(request.get_ref().from))))
    }

    async fn signals(&self, request: Request<Streaming<pb::Signal>>) -> Result<Response<pb::Empty>, Status> {
        let mut incoming = request.into_inner();
        while let Some(signal) = incoming.message().await? {
            signal.introductions.iter().for_each(|introduction| self.dialler.book.meet(introduction));
            let (envelope, signal) =
                Message::decode(signal).ok_or(Status::invalid_argument("an incomplete signal"))?;
            self.events.send(Input::Signal(envelope, signal)).await;
        }
        Ok(Response::new(pb::Empty {}))
    }

    async fn follow(
        &self,
        request: Request<Streaming<pb::ToLeader>>,
    ) -> Result<Response<Self::FollowStream>, Status> {
        let link = LinkId::Accepted(self.accepted_links.fetch_add(1, Ordering::Relaxed));
        Ok(Response::new(links::accept(self.events.clone(), link, request.into_inner()).map(Ok).boxed()))
    }
}

pub async fn serve(listener: TcpListener, dialler: Arc<Dialler>, routes: Routes) {
    let router = Server::builder()
        .initial_stream_window_size(WINDOW_BYTES)
        .initial_connection_window_size(WINDOW_BYTES)
        .max_frame_size(MAX_FRAME_BYTES)
        .http2_keepalive_interval(Some(KEEPALIVE))
        .add_routes(routes);
    let accepted =
        stream::unfold(listener, |listener| async { Some((net::accept(&listener).await, listener)) }).boxed();
    let outcome = match &dialler.tls {
        None => router.serve_with_incoming(accepted.map(|(tcp, _)| Ok::<_, Infallible>(tcp))).await,
        Some(tls) => {
            let handshake = |(tcp, address)| async move {
                let stream = timeout(HANDSHAKE_TIMEOUT, tls.accept(tcp)).await.ok()?;
                stream.inspect_err(|error| tracing::debug!(%address, %error, "refused a peer")).ok()
            };
            let secured = accepted.map(handshake).buffer_unordered(HANDSHAKES_AT_ONCE);
            router
                .serve_with_incoming(
                    secured.filter_map(|stream| future::ready(stream.map(Ok::<_, Infallible>))),
                )
                .await
        }
    };
    if let Err(error) = outcome {
        tracing::error!(%error, "a peer port stopped serving");
    }
}
