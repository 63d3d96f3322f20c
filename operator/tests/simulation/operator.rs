//! Any number of replicas, all of which believe that they lead.

use std::collections::BTreeMap;

use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use thinkcap_operator::decide::{Decision, View, decide};
use thinkcap_operator::observe::Objects;
use thinkcap_operator::settings::Settings;

use crate::cluster::Cluster;

/// A decision whose writes are not all sent.
pub struct Reconcile {
    pub seen: Objects,
    /// The version of the cluster when it was made.
    pub made_at: u64,
    pub decision: Decision,
}

#[derive(Default)]
pub struct Operator {
    under_way: Vec<Reconcile>,
}

impl Reconcile {
    fn new(cluster: &Cluster, cached: Objects, fresh: bool) -> Self {
        let settings = Settings { job_history: 2, ..Settings::default() };
        let view = View { objects: cached, fresh, refusals: BTreeMap::new(), now: cluster.now() };
        match decide(&view, &settings) {
            Ok(decision) => Self { seen: view.objects, made_at: cluster.version, decision },
            Err(_) if fresh => panic!("a fresh view was not enough"),
            Err(_) => Self::new(cluster, cluster.objects.clone(), true),
        }
    }

    fn is_sent(&self) -> bool {
        let Decision { state, freeze, writes, .. } = &self.decision;
        state.is_none() && freeze.is_none() && writes.is_empty()
    }

    /// Sends the next write, and keeps it to be sent again if `repeat`.
    fn send(&mut self, cluster: &mut Cluster, repeat: bool) {
        let Decision { state, freeze, writes, .. } = &self.decision;
        let go_on = match (state, freeze, writes.last()) {
            (Some(state), _, _) => cluster.write_state(state, self.made_at),
            (None, Some(freeze), _) => cluster.create_freeze(freeze),
            (None, None, write) => {
                write.into_iter().for_each(|write| cluster.write(write, self));
                true
            }
        };
        if !go_on {
            self.decision = Decision::default();
        } else if !repeat
            && self.decision.state.take().is_none()
            && self.decision.freeze.take().is_none()
        {
            self.decision.writes.pop();
        }
    }
}

impl Operator {
    /// Says whether there was anything to write.
    pub fn reconcile_at_once(&mut self, cluster: &mut Cluster) -> bool {
        let mut reconcile = Reconcile::new(cluster, cluster.objects.clone(), false);
        let writes = !reconcile.is_sent();
        while !reconcile.is_sent() {
            reconcile.send(cluster, false);
        }
        writes
    }

    /// Each kind is seen as it was at some time of its own, however long ago.
    pub fn decide_on_stale_view(&mut self, cluster: &Cluster, rng: &mut impl Rng) {
        let mut past = || {
            let most = [0, 0, 0, 4, 20, usize::MAX][rng.random_range(0..6)];
            cluster
                .past
                .iter()
                .rev()
                .nth(rng.random_range(0..=most.min(cluster.past.len() - 1)))
                .unwrap()
        };
        let cached = Objects {
            owners: past().owners.clone(),
            config_maps: past().config_maps.clone(),
            jobs: past().jobs.clone(),
            pods: past().pods.clone(),
            events: BTreeMap::new(),
        };
        let mut reconcile = Reconcile::new(cluster, cached, false);
        reconcile.decision.writes.shuffle(rng);
        self.under_way.extend(Some(reconcile).filter(|reconcile| !reconcile.is_sent()));
    }

    pub fn send_some_write(&mut self, cluster: &mut Cluster, rng: &mut impl Rng) {
        if self.has_unsent_writes() {
            let which = rng.random_range(0..self.under_way.len());
            self.under_way[which].send(cluster, rng.random_bool(0.1));
            self.under_way.retain(|reconcile| !reconcile.is_sent());
        }
    }

    pub fn crash(&mut self, rng: &mut impl Rng) {
        self.under_way.retain(|_| rng.random_bool(0.5));
    }

    pub fn has_unsent_writes(&self) -> bool {
        !self.under_way.is_empty()
    }
}
