//! The network between members: gRPC streams, with or without mutual TLS.

mod book;
mod codec;
mod dial;
mod links;
mod seats;
mod serve;
mod signals;

use std::{collections::HashMap, sync::Arc};

use tokio::sync::mpsc;
use zabra_api::peer as pb;
use zabra_base::MyId;
use zabra_zab::{Envelope, Hello, LinkId, Signal, ToLeader, ToLearner};

pub use book::AddressBook;
use codec::Message;
pub use dial::Dialler;
pub use links::Outgoing;
pub use serve::{PeerService, serve};

use crate::driver::Events;

/// Larger than any batch that the limit on a request's size allows.
const MAX_MESSAGE_BYTES: usize = i32::MAX as usize;

/// ZAB keeps less than this in flight, so HTTP/2's own flow control never slows it.
const WINDOW_BYTES: u32 = 16 << 20;

const MAX_FRAME_BYTES: u32 = 1 << 20;

/// The sending side. Nothing in it waits: a signal that finds no room is dropped, and a link closed.
pub struct Peers {
    dialler: Arc<Dialler>,
    events: Events,
    signals: HashMap<MyId, mpsc::Sender<pb::Signal>>,
    links: HashMap<LinkId, Outgoing>,
}

impl Peers {
    pub fn new(dialler: Arc<Dialler>, events: Events) -> Self {
        Self { dialler, events, signals: HashMap::new(), links: HashMap::new() }
    }

    pub fn signal(&mut self, envelope: Envelope, signal: Signal) {
        let to = envelope.to;
        if self.signals.get(&to).is_none_or(mpsc::Sender::is_closed) {
            self.signals.retain(|_, queue| !queue.is_closed());
            self.signals.insert(to, signals::spawn_sender(self.dialler.clone(), to));
        }
        let introductions = match &signal {
            Signal::Heartbeat(heartbeat) => {
                let relays = heartbeat.relays.values().filter(|&&relay| relay != to);
                relays.filter_map(|&relay| self.dialler.book.introduce(relay)).collect()
            }
            _ => Vec::new(),
        };
        let _ = self.signals[&to].try_send(pb::Signal { introductions, ..(envelope, signal).encode() });
    }

    pub fn dial(&mut self, link: LinkId, hello: Hello) {
        self.links.insert(link, links::dial(self.dialler.clone(), self.events.clone(), link, hello));
    }

    pub fn accepted(&mut self, link: LinkId, outgoing: Outgoing) {
        self.links.insert(link, outgoing);
    }

    /// Returns false if the link is closed, now or already.
    pub fn send_to_leader(&mut self, link: LinkId, message: ToLeader) -> bool {
        let sent = self.links.get(&link).is_some_and(|outgoing| outgoing.send_to_leader(message));
        self.close_unless(sent, link)
    }

    /// Returns false if the link is closed, now or already.
    pub fn send_to_learner(&mut self, link: LinkId, message: ToLearner) -> bool {
        let sent = self.links.get(&link).is_some_and(|outgoing| outgoing.send_to_learner(message));
        self.close_unless(sent, link)
    }

    pub fn close(&mut self, link: LinkId) {
        self.links.remove(&link);
    }

    fn close_unless(&mut self, sent: bool, link: LinkId) -> bool {
        if !sent {
            self.close(link);
        }
        sent
    }
}
