//! One pass over one ensemble.

use std::time::{Duration, Instant};

use futures::future::join_all;
use kube::{Api, Client, ResourceExt, runtime::events::EventType};

use crate::{
    act::{Actor, Applied, Error, StoredCertificates},
    crd::{Record, Status, ZookeeperEnsemble},
    desired::{Desired, Installation},
    names::{Names, annotation},
    observe::{self, Admins, Existing, Snapshot},
    plan::{self, Chore, Reason, Verdict},
    report,
    telemetry::Metrics,
    world::World,
};

/// No watch tells when a member has caught up, so the operator asks: often at first, then ever less.
const SOON: Duration = Duration::from_millis(200);
const AT_REST: Duration = Duration::from_secs(15);
/// For load, and for certificates on their way to the members. It also paces shedding.
const WATCHFUL: Duration = Duration::from_secs(5);

pub struct Context {
    pub client: Client,
    pub installation: Installation,
    pub metrics: Metrics,
}

/// What is kept in memory between passes. It only saves work, so losing it is harmless.
#[derive(Clone, Default)]
pub struct Memo {
    applied: Applied,
    last_shed: Option<Instant>,
    /// When the Ready condition last said something new.
    last_news: Option<Instant>,
}

/// Returns when to look again, unless the ensemble is gone.
pub async fn reconcile(context: &Context, names: Names, memo: &mut Memo) -> Result<Option<Duration>, Error> {
    let client = &context.client;
    let ensemble = Api::<ZookeeperEnsemble>::namespaced(client.clone(), &names.namespace)
        .get_opt(&names.ensemble)
        .await?;
    let Some(ensemble) = ensemble.filter(|ensemble| ensemble.metadata.deletion_timestamp.is_none()) else {
        return Ok(None);
    };
    let previous = ensemble.status.clone().unwrap_or_default();
    let snapshot = Snapshot::read(client, &names).await?;
    let mut record = previous.record.clone();
    snapshot.recall_pools(&names, &mut record);
    let desired = Desired::new(&ensemble, &names, &mut record, &context.installation);
    let mut world = snapshot.world(&ensemble, &names, record, desired.as_ref().ok());
    world.may_shed = memo.last_shed.is_none_or(|at| at.elapsed() >= WATCHFUL);
    observe::find_zones(client, &mut world, &previous).await?;

    let paused = ensemble.annotations().get(annotation::PAUSED).is_some_and(|value| value != "false");
    let actor = Actor { client: client.clone(), names, ensemble };
    let stored = actor.read_certificates(&world).await?;
    let admins = match &stored.certificates {
        Some(certificates) => observe::ask_members(&mut world, certificates.credentials(), &previous).await,
        None => Admins::new(),
    };

    let mut pass =
        Pass { context, actor, record: previous.record.clone(), world, admins, memo, again: AT_REST };
    let verdict = match desired {
        _ if paused => Verdict::wait(Reason::Paused, format!("the annotation {} is set", annotation::PAUSED)),
        Err(mistake) => Verdict::wait(Reason::InvalidSpec, mistake),
        Ok(desired) => pass.act(&desired, &snapshot.existing, stored).await?,
    };
    pass.report(&verdict, &previous).await.map(Some)
}

struct Pass<'a> {
    context: &'a Context,
    actor: Actor,
    world: World,
    /// As it is stored.
    record: Record,
    admins: Admins,
    memo: &'a mut Memo,
    again: Duration,
}

impl Pass<'_> {
    async fn act(
        &mut self,
        desired: &Desired,
        existing: &Existing,
        stored: StoredCertificates,
    ) -> Result<Verdict, Error> {
        let mut plan = plan::plan(&self.world);
        desired.pin_image(&mut plan.record, plan.verdict.reason == Reason::Ready);
        if plan.record != self.record {
            let status = self.actor.ensemble.status.clone().unwrap_or_default();
            self.actor.write_status(Status { record: plan.record.clone(), ..status }).await?;
            self.record = plan.record.clone();
        }

        let rotating = self.actor.tend_certificates(stored, &self.world).await;
        let mut outcome = self.actor.apply(desired, &self.world, &plan, existing, &self.memo.applied).await;
        self.memo.applied = std::mem::take(&mut outcome.applied);
        if rotating.map_err(|error| outcome.note(error)) == Ok(true) || !self.world.pools.is_empty() {
            self.again = WATCHFUL;
        }
        for shape in plan.shapes.iter().filter(|shape| outcome.shaped.contains(&shape.group)) {
            if let Some(why) = &shape.resized {
                self.actor.announce(EventType::Normal, "Autoscaled", why).await;
            }
        }

        join_all(plan.chores.iter().map(|chore| self.actor.do_chore(chore, &self.admins))).await;
        if plan.chores.iter().any(|chore| matches!(chore, Chore::Shed { .. })) {
            self.memo.last_shed = Some(Instant::now());
        }

        let mut verdict = plan.verdict;
        if outcome.outdated {
            self.again = SOON;
        } else {
            self.take_step(&mut verdict).await;
        }
        if let Some(refusal) =
            outcome.refusals.into_iter().next().filter(|_| verdict.reason != Reason::DisksLost)
        {
            verdict = Verdict::wait(Reason::ApplyFailed, refusal);
        }
        Ok(verdict)
    }

    async fn take_step(&mut self, verdict: &mut Verdict) {
        let Some(step) = &verdict.step else { return };
        match self.actor.take(step, &self.admins).await {
            Ok(()) => {
                self.context.metrics.count_step(step.name());
                self.actor
                    .announce(EventType::Normal, &format!("{:?}", verdict.reason), &verdict.message)
                    .await;
            }
            Err(Error::Outdated) => self.again = SOON,
            Err(Error::Refused(why)) => verdict.message += &format!(": {why}"),
        }
    }

    async fn report(mut self, verdict: &Verdict, previous: &Status) -> Result<Duration, Error> {
        let status = report::status(&self.actor.ensemble, &self.world, &self.record, verdict);
        let before = previous.condition("Ready");
        let reason = format!("{:?}", verdict.reason);
        if report::is_worth_writing(&status, &Status { record: self.record, ..previous.clone() }) {
            self.actor.write_status(status).await?;
        }
        self.context.metrics.set_ready(&self.actor.names, verdict.reason == Reason::Ready);
        if before.is_none_or(|before| before.reason != reason) {
            if verdict.reason.is_alarm() {
                self.actor.announce(EventType::Warning, &reason, &verdict.message).await;
            } else if matches!(verdict.reason, Reason::Ready | Reason::Paused) {
                self.actor.announce(EventType::Normal, &reason, &verdict.message).await;
            }
        }

        if before.is_none_or(|before| before.message != verdict.message) {
            self.memo.last_news = None;
        }
        let waited = self.memo.last_news.get_or_insert_with(Instant::now).elapsed();
        let anyone_runs =
            self.world.members().any(|member| member.pod.as_ref().is_some_and(|pod| pod.running));
        let waits = !matches!(verdict.reason, Reason::Ready | Reason::Paused | Reason::InvalidSpec);
        Ok(if waits && anyone_runs { (waited / 4).clamp(SOON, self.again) } else { self.again })
    }
}
