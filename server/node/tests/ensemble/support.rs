use std::time::{Duration, Instant};

use zabra_node::{Ensemble, MyId};
use zookeeper_client::{Acls, Client, CreateMode, CreateOptions};

pub const PERSISTENT: &CreateOptions<'static> = &CreateMode::Persistent.with_acls(Acls::anyone_all());
pub const EPHEMERAL: &CreateOptions<'static> = &CreateMode::Ephemeral.with_acls(Acls::anyone_all());
pub const SEQUENTIAL: &CreateOptions<'static> =
    &CreateMode::PersistentSequential.with_acls(Acls::anyone_all());

pub const PATIENCE: Duration = Duration::from_secs(30);

pub fn three_voters() -> Ensemble {
    Ensemble::builder().start().unwrap()
}

pub fn address(ensemble: &Ensemble, myid: MyId) -> String {
    ensemble.config(myid).unwrap().clients.plain.as_ref().unwrap().to_string()
}

pub async fn connect(ensemble: &Ensemble, myid: MyId) -> Client {
    Client::connector().with_session_timeout(PATIENCE).connect(&address(ensemble, myid)).await.unwrap()
}

pub fn leader_and_follower(ensemble: &Ensemble) -> (MyId, MyId) {
    let leader = eventually("a leader", || ensemble.leader());
    (leader, ensemble.members().map(|member| member.myid()).find(|&id| id != leader).unwrap())
}

pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(5));
    }
}
