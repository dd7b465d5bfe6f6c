//! Election and discovery.
//!
//! Members without a leader first exchange [`Notice`]s, which change nothing on disk, and each backs
//! the best candidate that it hears. A member that has a leader sends none, so one that rejoins cannot
//! disturb it. Only a candidate that a quorum backs asks for votes.
//!
//! A vote is a durable promise, given once for each epoch and only to a history at least as recent
//! as the voter's own. Every committed entry is on a quorum, and two quorums share a voter, so each
//! epoch has at most one leader and that leader has every committed entry.

use std::{collections::BTreeSet, time::Instant};

use zabra_base::{Epoch, Epochs, MyId};

use crate::{
    Backing, History, Identity, Notice, Signal,
    context::{Context, Heard},
};

/// Why a member is looking, which tells it whom to wait for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cause {
    pub lost_leader: Option<MyId>,
    pub heir: Option<MyId>,
}

#[derive(Debug)]
pub struct Looking {
    cause: Cause,
    since: Instant,
    attempt: u64,
    /// The last notice sent, and when.
    announced: Option<(Notice, Instant)>,
    campaign: Option<Campaign>,
    /// A candidate's request that waits for the disk, or for its notice.
    request: Option<(MyId, Epoch, History)>,
    /// A vote that is being written.
    promised: Option<(MyId, Epoch)>,
}

#[derive(Debug)]
struct Campaign {
    epoch: Epoch,
    since: Instant,
    votes: BTreeSet<Identity>,
    refusals: BTreeSet<Identity>,
}

impl Campaign {
    fn is_won(&self, cx: &Context) -> bool {
        cx.log.membership().is_quorum(|voter| voter == cx.me || self.votes.contains(&voter))
    }

    /// A refusal needs no disk and so outruns the votes. If each one ended the campaign, a single
    /// member could keep a quorum from ever electing.
    fn may_still_win(&self, cx: &Context, backing: Backing) -> bool {
        let backs = |voter: Identity| {
            cx.notices
                .get(&voter.id)
                .is_some_and(|heard| heard.from == voter && heard.said.backs == Some(backing))
        };
        cx.log.membership().is_quorum(|voter| {
            voter == cx.me || self.votes.contains(&voter) || (backs(voter) && !self.refusals.contains(&voter))
        })
    }
}

impl Looking {
    pub fn new(cx: &mut Context, cause: Cause) -> Self {
        Self {
            cause,
            since: cx.now,
            attempt: cx.rng.u64(..),
            announced: None,
            campaign: None,
            request: None,
            promised: None,
        }
    }

    pub fn on_signal(&mut self, cx: &Context, from: Identity, signal: &Signal) {
        match *signal {
            Signal::Campaign { epoch, history } if self.request.is_none_or(|(_, asked, _)| asked < epoch) => {
                self.request = Some((from.id, epoch, history));
            }
            Signal::Vote { epoch, granted } => {
                let backing = self.backing(cx);
                let Some(campaign) = self.campaign.as_mut().filter(|campaign| campaign.epoch == epoch) else {
                    return;
                };
                if granted {
                    campaign.votes.insert(from);
                } else {
                    campaign.refusals.insert(from);
                    self.campaign.take_if(|campaign| !campaign.may_still_win(cx, backing));
                }
            }
            _ => {}
        }
    }

    /// Sends the notice again now, for a member that could not take part before.
    pub fn repeat_notice(&mut self) {
        self.announced = None;
    }

    /// Returns the epoch that this member has won.
    pub fn advance(&mut self, cx: &mut Context) -> Option<Epoch> {
        // Everything below tells others about the log and the epochs, so those must be durable.
        if !cx.disk.is_drained() {
            return None;
        }
        if let Some((candidate, epoch)) = self.promised.take() {
            cx.signal(candidate, Signal::Vote { epoch, granted: true });
        }
        if let Some(campaign) = &self.campaign
            && campaign.is_won(cx)
        {
            return Some(campaign.epoch);
        }
        let (now, patience) = (cx.now, cx.timing().patience());
        self.campaign.take_if(|campaign| now >= campaign.since + patience);
        cx.notices.retain(|_, heard| now < heard.at + patience);

        let notice = self.notice(cx);
        let backs_itself = notice.backs == Some(self.backing(cx));
        self.announce(cx, notice);
        // The candidate's notice comes first: it may show that this disk was rolled back.
        if let Some((candidate, epoch, history)) =
            self.request.take_if(|(id, ..)| cx.notices.contains_key(id))
        {
            self.vote(cx, candidate, epoch, history);
        }
        if backs_itself && self.promised.is_none() && self.campaign.is_none() && self.should_campaign(cx) {
            self.start_campaign(cx);
        }
        None
    }

    /// Waits end on a fraction of a heartbeat, so polling that often is exact enough.
    pub fn deadline(cx: &Context) -> Instant {
        cx.now + cx.timing().heartbeat() / 4
    }

    fn backing(&self, cx: &Context) -> Backing {
        Backing { candidate: cx.me.id, attempt: self.attempt }
    }

    fn notice(&self, cx: &Context) -> Notice {
        let history = cx.history();
        let (stands, heir) = (self.stands(cx), self.cause.heir == Some(cx.me.id));
        let others = cx.notices.values().filter(|heard| heard.said.stands && heard.said.history >= history);
        let best = others
            .map(|Heard { from, said, .. }| (said.history, said.heir, from.id, said.attempt))
            .chain(stands.then_some((history, heir, cx.me.id, self.attempt)))
            .max();
        Notice {
            attempt: self.attempt,
            history,
            accepted: cx.epochs.accepted,
            stands,
            heir,
            hears: cx.notices.keys().copied().collect(),
            backs: best.map(|(_, _, candidate, attempt)| Backing { candidate, attempt }),
            witnessed: cx.witnessed.clone(),
        }
    }

    fn stands(&self, cx: &Context) -> bool {
        // A member whose removal is not committed may have the only history that can win.
        let votes = cx.log.membership().seats(cx.me) || cx.log.membership_at(cx.log.committed()).seats(cx.me);
        // At first it assumes that it is heard, which saves a round trip in the usual case.
        let reaches_quorum = !cx.has_passed(self.since, cx.timing().patience())
            || quorum_says(cx, |notice| notice.hears.contains(&cx.me.id) && notice.history <= cx.history());
        votes && reaches_quorum && !cx.stopping
    }

    fn announce(&mut self, cx: &mut Context, notice: Notice) {
        let is_known =
            |(sent, at): &(Notice, _)| *sent == notice && !cx.has_passed(*at, cx.timing().heartbeat());
        if !self.announced.as_ref().is_some_and(is_known) {
            let mut recipients = cx.possible_voters();
            recipients.extend(cx.notices.keys());
            cx.signal_all(recipients, &Signal::Notice(notice.clone()));
            self.announced = Some((notice, cx.now));
        }
    }

    fn vote(&mut self, cx: &mut Context, candidate: MyId, epoch: Epoch, history: History) {
        if epoch > cx.epochs.accepted && history >= cx.history() {
            cx.save_epochs(Epochs { accepted: epoch, ..cx.epochs });
            self.promised = Some((candidate, epoch));
            self.campaign = None;
        } else {
            cx.signal(candidate, Signal::Vote { epoch, granted: false });
        }
    }

    /// A quorum backs this member, and no better candidate is about to speak.
    fn should_campaign(&self, cx: &Context) -> bool {
        let is_awaited = |id| id != cx.me.id && !cx.notices.contains_key(&id);
        let wait = if self.cause.heir.is_some_and(is_awaited) {
            cx.timing().patience()
        } else if cx
            .log
            .membership()
            .voters()
            .any(|v| is_awaited(v.id) && Some(v.id) != self.cause.lost_leader)
        {
            cx.timing().heartbeat() / 4
        } else {
            Default::default()
        };
        cx.has_passed(self.since, wait) && quorum_says(cx, |notice| notice.backs == Some(self.backing(cx)))
    }

    fn start_campaign(&mut self, cx: &mut Context) {
        let accepted =
            cx.notices.values().map(|heard| heard.said.accepted).fold(cx.epochs.accepted, Epoch::max);
        let Some(epoch) = accepted.next() else { return };
        cx.save_epochs(Epochs { accepted: epoch, ..cx.epochs });
        let voters: Vec<_> =
            cx.log.membership().voters().map(|v| v.id).filter(|&id| id != cx.me.id).collect();
        cx.signal_all(voters, &Signal::Campaign { epoch, history: cx.history() });
        self.campaign =
            Some(Campaign { epoch, since: cx.now, votes: BTreeSet::new(), refusals: BTreeSet::new() });
    }
}

/// Whether this member and the voters whose notices pass `test` are a quorum.
fn quorum_says(cx: &Context, test: impl Fn(&Notice) -> bool) -> bool {
    cx.log.membership().is_quorum(|voter| {
        voter == cx.me
            || cx.notices.get(&voter.id).is_some_and(|heard| heard.from == voter && test(&heard.said))
    })
}
