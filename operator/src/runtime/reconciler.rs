//! One loop for each campaign: observe, decide, write, wait.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::core::Status;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing::Instrument;

use super::api::{Requests, answer};
use super::cache::{Cache, Key};
use super::{Context, claims};
use crate::decide::{Decision, NeedsFreshView, NewEvent, View, Write, decide};
use crate::observe::{Objects, Owner};

/// The longest to wait for the cache to show a write.
const ECHO: Duration = Duration::from_secs(3);
/// An object that is still wanted has been tried again by then.
const REFUSAL_KEPT: SignedDuration = SignedDuration::from_mins(1);
const FIRST_RETRY: Duration = Duration::from_millis(100);
const LAST_RETRY: Duration = Duration::from_secs(10);

/// Reconciles every campaign of a cache. It ends only if a watch does.
pub async fn serve(context: Arc<Context>, cache: Arc<Cache>) {
    let (mut watches, mut feeds) = cache.start(&context.client).await;
    let mut loops = tokio::task::JoinSet::new();
    loop {
        tokio::select! {
            Some(((namespace, name), feed)) = feeds.recv() => {
                let span = tracing::info_span!("campaign", %namespace, %name);
                loops.spawn(Reconciler::new(context.clone(), (namespace, name)).run(feed).instrument(span));
            }
            Some(_) = loops.join_next() => {}
            _ = watches.join_next() => return,
        }
    }
}

struct Reconciler {
    context: Arc<Context>,
    campaign: Key,
    refusals: BTreeMap<String, (Timestamp, String)>,
    /// The campaign's uid, the reason and the subject of each event of the last decision.
    announced: BTreeSet<[String; 3]>,
}

impl Reconciler {
    fn new(context: Arc<Context>, campaign: Key) -> Self {
        Self { context, campaign, refusals: BTreeMap::new(), announced: BTreeSet::new() }
    }

    async fn run(mut self, mut feed: watch::Receiver<Objects>) {
        let mut retry = None;
        loop {
            let cached = feed.borrow_and_update().clone();
            // Pods whose campaign is gone are let go by whoever sees them.
            let is_live = cached.owner().is_some_and(|owner| !owner.deleting);
            if is_live && !self.context.claims.hold(&self.campaign.0).await {
                sleep(claims::RENEWAL).await;
                continue;
            }
            // After a failure the cache may well be what was wrong.
            match self.reconcile(cached, retry.is_some()).await {
                Ok((seen, decision)) => {
                    retry = None;
                    let mut echoes = feed.clone();
                    let echo = echoes.wait_for(|now| shows(&decision, &seen, now));
                    let _ = timeout(ECHO, async { echo.await.is_ok() }).await;
                    let wait = decision.again_in.map_or(Duration::MAX, |wait| wait.unsigned_abs());
                    drop((seen, decision));
                    if let Ok(Err(_closed)) = timeout(wait, feed.changed()).await {
                        return;
                    }
                }
                Err(error) => {
                    if answer(&error).is_some_and(|status| matches!(status.code, 404 | 409)) {
                        tracing::debug!(error = format!("{error:#}"), "the view was stale");
                    } else {
                        tracing::warn!(error = format!("{error:#}"), "the reconcile failed");
                        self.context.metrics.reconcile_errors.inc();
                    }
                    let wait = retry.map_or(FIRST_RETRY, |last: Duration| LAST_RETRY.min(last * 2));
                    retry = Some(wait);
                    sleep(wait).await;
                }
            }
        }
    }

    async fn reconcile(
        &mut self,
        mut objects: Objects,
        mut fresh: bool,
    ) -> Result<(Objects, Decision)> {
        let context = self.context.clone();
        let _seat = context.seats.acquire().await?;
        let _timer = context.metrics.reconcile_seconds.start_timer();
        let (view, decision) = loop {
            if fresh {
                objects = self.requests().look(&objects).await.context("read the campaign")?;
            }
            let now = Timestamp::from_second(Timestamp::now().as_second())?;
            let view = View { objects, fresh, refusals: self.refusals.clone(), now };
            // On a thread of its own, a slow or panicking decision disturbs no other campaign.
            let context = context.clone();
            let decided =
                tokio::task::spawn_blocking(move || (decide(&view, &context.settings), view));
            match decided.await? {
                (Ok(decision), view) => break (view, decision),
                (Err(NeedsFreshView), view) => (objects, fresh) = (view.objects, true),
            }
        };
        self.refusals.retain(|_, (at, _)| view.now.duration_since(*at) < REFUSAL_KEPT);
        self.apply(&view, &decision).await?;
        if let Some((owner, spent)) = view.objects.owner().zip(decision.spent) {
            context.totals.note(owner, &context.settings, spent);
        }
        Ok((view.objects, decision))
    }

    async fn apply(&mut self, view: &View, decision: &Decision) -> Result<()> {
        let owner = view.objects.owner().map(|owner| &**owner);
        if let Some((owner, write)) = owner.zip(decision.state.as_ref()) {
            let sent = self.requests().write_state(owner, write).await;
            self.remember_refusal(sent, owner.prefix.state(), view.now, is_final)?;
        }
        if let Some((owner, (freeze, at))) = owner.zip(decision.freeze.as_ref()) {
            let sent = self.requests().create_freeze(owner, freeze, *at).await;
            self.remember_refusal(sent, owner.prefix.freeze(), view.now, is_final)?;
        }
        // Idle GPUs wait for the new Jobs, so those go first.
        let (first, rest): (Vec<_>, _) =
            decision.writes.iter().partition(|write| matches!(write, Write::CreateJob { .. }));
        let mut outcome = Ok(());
        for writes in [first, rest] {
            let sent = join_all(writes.iter().map(|write| self.send(owner, write))).await;
            for (write, sent) in writes.into_iter().zip(sent) {
                outcome = outcome.and(match (owner, write) {
                    // A webhook that is down refuses a Job with a 500.
                    (Some(owner), Write::CreateJob { serial, task, .. }) => self.remember_refusal(
                        sent,
                        owner.prefix.job(task, *serial),
                        view.now,
                        |_| true,
                    ),
                    (Some(owner), Write::Status(_)) => {
                        self.remember_refusal(sent, owner.name.clone(), view.now, is_final)
                    }
                    _ => sent,
                });
            }
        }
        outcome?;
        match owner {
            Some(owner) => self.announce(owner, &decision.events, view.now).await,
            None => Ok(()),
        }
    }

    async fn send(&self, owner: Option<&Owner>, write: &Write) -> Result<()> {
        let requests = self.requests();
        let owner = || owner.ok_or_else(|| anyhow!("the campaign is gone"));
        match write {
            Write::CreateJob { serial, task, size, deadline } => {
                tracing::info!(%task, serial, "creating a Job");
                let created = requests.create_job(owner()?, task, *serial, *size, *deadline);
                created.await.context("create a Job")
            }
            Write::Status(status) => {
                requests.write_status(owner()?, status).await.context("write the status")
            }
            Write::DeleteJob(job) => {
                tracing::info!(job = job.name, ended = job.end.is_some(), "deleting a Job");
                requests.delete::<Job>(&job.name, &job.uid).await.context("delete a Job")
            }
            Write::DeletePod(pod) => {
                requests.delete::<Pod>(&pod.name, &pod.uid).await.context("delete a pod")
            }
            Write::GiveUp(pod) => requests.give_up(&pod.name).await.context("give a pod up"),
            Write::Release(pod) => requests.release(&pod.name).await.context("release a pod"),
        }
    }

    /// Remembers a refusal, for the next decision to report.
    fn remember_refusal(
        &mut self,
        sent: Result<()>,
        name: String,
        now: Timestamp,
        counts: fn(&Status) -> bool,
    ) -> Result<()> {
        self.refusals.remove(&name);
        let status = sent.as_ref().err().and_then(answer);
        let refused = status.filter(|s| counts(s) && !matches!(s.code, 404 | 409 | 429));
        self.refusals.extend(refused.map(|status| (name, (now, status.message.clone()))));
        sent
    }

    async fn announce(&mut self, owner: &Owner, events: &[NewEvent], now: Timestamp) -> Result<()> {
        let key = |event: &NewEvent| [&owner.uid, &event.reason, &event.subject].map(String::clone);
        let current: BTreeSet<_> = events.iter().map(key).collect();
        self.announced.retain(|old| current.contains(old));
        for event in events {
            if !self.announced.contains(&key(event)) {
                tracing::info!(reason = event.reason, "{}", event.message);
                self.requests()
                    .announce(owner, event, Time(now))
                    .await
                    .context("write an Event")?;
                self.announced.insert(key(event));
            }
        }
        Ok(())
    }

    fn requests(&self) -> Requests<'_> {
        Requests { context: &self.context, campaign: &self.campaign }
    }
}

/// Whether the same request would get the same answer. etcd's limit on size comes back as a 500.
fn is_final(answer: &Status) -> bool {
    answer.code < 500 || answer.message.contains("large")
}

/// Whether the cache shows a decision's writes. Deciding before it does would only repeat them.
fn shows(decision: &Decision, before: &Objects, now: &Objects) -> bool {
    let Some((old, new)) = before.owner().zip(now.owner()) else { return true };
    let version = |name| now.config_maps.get(&name).map(|record| &record.version);
    decision.state.as_ref().is_none_or(|write| version(old.prefix.state()) != write.over.as_ref())
        && (decision.freeze.is_none() || version(old.prefix.freeze()).is_some())
        && decision.writes.iter().all(|write| match write {
            Write::CreateJob { serial, task, .. } => {
                now.jobs.contains_key(&old.prefix.job(task, *serial))
            }
            Write::Status(_) => new.version != old.version,
            Write::DeleteJob(job) => now.jobs.get(&job.name).is_none_or(|job| job.deleting),
            Write::DeletePod(pod) => {
                now.pods.get(&pod.name).is_none_or(|pod| pod.deleted.is_some())
            }
            Write::GiveUp(pod) => now.pods.get(&pod.name).is_none_or(|pod| !pod.server_dead),
            Write::Release(pod) => now.pods.get(&pod.name).is_none_or(|pod| !pod.held),
        })
}
