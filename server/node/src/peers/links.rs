//! The two ends of a link between a learner and its leader.

use std::sync::Arc;

use tokio::sync::mpsc::{self, error::TrySendError};
use tokio_stream::wrappers::ReceiverStream;
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic::Streaming;
use zabra_api::peer as pb;
use zabra_base::Server;
use zabra_zab::{Hello, Input, LinkId, ToLeader, ToLearner};

use super::{Dialler, codec::Message};
use crate::driver::{Event, Events};

/// ZAB bounds the bytes on a link. This bounds the messages, well above what it keeps in flight.
const QUEUE: usize = 1 << 16;

/// Dropping it closes the link.
pub struct Outgoing {
    queue: Queue,
    _stop_receiving: DropGuard,
}

enum Queue {
    ToLeader(mpsc::Sender<pb::ToLeader>),
    ToLearner(mpsc::Sender<pb::ToLearner>),
}

impl Outgoing {
    pub(super) fn send_to_leader(&self, message: ToLeader) -> bool {
        matches!(&self.queue, Queue::ToLeader(queue) if has_room(queue.try_send(message.encode())))
    }

    pub(super) fn send_to_learner(&self, message: ToLearner) -> bool {
        matches!(&self.queue, Queue::ToLearner(queue) if has_room(queue.try_send(message.encode())))
    }
}

/// A stream that the other end has closed is reported by its receiving half, after the last message
/// on it, which may name the next leader.
fn has_room<T>(sent: Result<(), TrySendError<T>>) -> bool {
    !matches!(sent, Err(TrySendError::Full(_)))
}

pub fn dial(dialler: Arc<Dialler>, events: Events, link: LinkId, hello: Hello) -> Outgoing {
    let (queue, outgoing) = mpsc::channel(QUEUE);
    let leader = hello.envelope.to;
    let _ = queue.try_send(hello.encode());
    let stop = CancellationToken::new();
    tokio::spawn(stop.clone().run_until_cancelled_owned(async move {
        if let Ok(mut connected) = dialler.connect(leader, Server::quorum_endpoint).await
            && let Ok(incoming) = connected.client.follow(ReceiverStream::new(outgoing)).await
        {
            receive(incoming.into_inner(), &events, |message| Input::FromLeader(link, message)).await;
        }
        events.send(Input::LinkClosed(link)).await;
    }));
    Outgoing { queue: Queue::ToLeader(queue), _stop_receiving: stop.drop_guard() }
}

/// Returns what is to be sent to the learner.
pub fn accept(
    events: Events,
    link: LinkId,
    mut incoming: Streaming<pb::ToLeader>,
) -> ReceiverStream<pb::ToLearner> {
    let (queue, outgoing) = mpsc::channel(QUEUE);
    let stop = CancellationToken::new();
    let sending = Outgoing { queue: Queue::ToLearner(queue), _stop_receiving: stop.clone().drop_guard() };
    tokio::spawn(stop.run_until_cancelled_owned(async move {
        let Some(hello) = incoming.message().await.ok().flatten().and_then(Hello::decode) else { return };
        events.send(Event::LinkAccepted(link, Box::new(hello), sending)).await;
        receive(incoming, &events, |message| Input::FromLearner(link, message)).await;
        events.send(Input::LinkClosed(link)).await;
    }));
    ReceiverStream::new(outgoing)
}

/// Passes messages on until the stream ends, fails or brings one that cannot be decoded.
async fn receive<M: Message>(mut incoming: Streaming<M::Proto>, events: &Events, input: impl Fn(M) -> Input) {
    while let Some(message) = incoming.message().await.ok().flatten().and_then(M::decode) {
        events.send(input(message)).await;
    }
}
