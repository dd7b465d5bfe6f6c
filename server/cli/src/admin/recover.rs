//! Restarts an ensemble whose majority is gone for good.

use std::{collections::BTreeSet, time::Duration};

use anyhow::{Context, bail, ensure};
use clap::Args;
use serde_json::json;
use zabra_api::admin::{self as pb, MemberStatus, Role};
use zabra_base::{EnsembleId, MyId, Zxid};

use super::Outcome;
use crate::{
    members::Members,
    output::{joined, warn},
    peer::role_name,
};

/// How long a member gives itself to take over.
const RECOVERY_TIME: Duration = Duration::from_secs(60);

/// Restart the ensemble from its best survivor, when a majority of the voters is gone for good
#[derive(Args)]
pub struct Recover {
    /// Without it, the command only says what it would do
    #[arg(long)]
    accept_data_loss: bool,
}

impl Recover {
    pub async fn run(self, members: &Members) -> anyhow::Result<Outcome> {
        for contact in &members.contacts {
            warn(match &contact.peer {
                Ok(peer) => {
                    let (role, zxid) =
                        (role_name(peer.status.role()), Zxid::from_bits(peer.status.logged_zxid));
                    format!("{}: {role}, epoch {}, log ends at {zxid}", contact.name(), peer.status.epoch)
                }
                Err(reason) => format!("{}: does not answer ({reason})", contact.name()),
            });
        }
        let statuses: Vec<_> = members.peers().map(|peer| &peer.status).collect();
        let best = choose(&statuses)?;
        let (myid, last) = (MyId(best.myid), Zxid::from_bits(best.logged_zxid));
        let gone = best.seats.iter().filter(|seat| !is_held(seat, &statuses)).map(|seat| seat.myid);
        warn(format!(
            "\nThe best survivor is member {myid}. It would become the only voter of a new ensemble.\n\
             Kept: every write up to {last}, even one that no client saw acknowledged.\n\
             Lost: any later write, which only the missing voters ({}) can have acknowledged.\n\
             Those must never run again with their data, or they may carry on as a second ensemble.\n",
            joined(gone, ", ")
        ));
        ensure!(self.accept_data_loss, "nothing was changed; add --accept-data-loss to go ahead");

        let survivor = members.peer(myid)?.patient(RECOVERY_TIME);
        let request = pb::RecoverRequest { ensemble: survivor.ensemble(), disk: best.disk };
        let recovered = survivor.ask(survivor.api().recover(request)).await?;
        let (ensemble, zxid) = (EnsembleId(recovered.ensemble), Zxid::from_bits(recovered.zxid));
        Ok(Outcome {
            text: format!(
                "Member {myid} serves alone as ensemble {ensemble}, with every write up to {zxid}.\n\
                 For each other member: stop it, empty its directories, start it, and run `zabra admin add`."
            ),
            json: json!({ "leader": myid.0, "ensemble": ensemble.to_string(), "zxid": zxid.to_string() }),
        })
    }
}

/// The member with the latest history, unless the ensemble may yet recover without loss.
fn choose<'a>(answers: &[&'a MemberStatus]) -> anyhow::Result<&'a MemberStatus> {
    if let Some(led) = answers.iter().find(|status| !matches!(status.role(), Role::Looking | Role::Blank)) {
        bail!("member {} is or has a leader, so there is nothing to recover", led.myid);
    }
    let survivors = answers.iter().copied().filter(|status| status.logged_zxid > 0);
    let ensembles: BTreeSet<_> = survivors.clone().map(|status| status.ensemble).collect();
    ensure!(
        ensembles.len() < 2,
        "the survivors are of different ensembles; stop those whose data is not wanted"
    );
    let best = survivors.max_by_key(|status| (status.epoch, status.logged_zxid, status.myid));
    let best = best.context("no member that answers has data; restore a backup")?;
    ensure!(
        best.seats.iter().filter(|seat| is_held(seat, answers)).count() <= best.seats.len() / 2,
        "most voters run with their data, so they can elect a leader without loss; see `zabra doctor`"
    );
    Ok(best)
}

fn is_held(seat: &pb::Seat, answers: &[&MemberStatus]) -> bool {
    answers.iter().any(|it| (it.myid, it.disk) == (seat.myid, seat.disk) && it.role() == Role::Looking)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn one_of_five(myid: u64, epoch: u32, logged_zxid: u64) -> MemberStatus {
        let seats = (1..=5).map(|myid| pb::Seat { myid, disk: myid }).collect();
        let role = Role::Looking.into();
        MemberStatus {
            myid,
            disk: myid,
            ensemble: Some(7),
            role,
            epoch,
            logged_zxid,
            seats,
            ..Default::default()
        }
    }

    fn chosen(answers: &[MemberStatus]) -> Result<u64, String> {
        choose(&answers.iter().collect::<Vec<_>>()).map(|best| best.myid).map_err(|error| error.to_string())
    }

    #[test]
    fn a_later_epoch_outranks_a_longer_log() {
        assert_eq!(chosen(&[one_of_five(1, 3, 10), one_of_five(2, 2, 99)]), Ok(1));
        assert_eq!(chosen(&[one_of_five(1, 3, 11), one_of_five(2, 3, 10)]), Ok(1));
    }

    #[test]
    fn a_majority_that_still_has_its_disks_is_left_to_elect() {
        let mut answers = [1, 2, 3].map(|myid| one_of_five(myid, 1, 10));
        assert!(chosen(&answers).unwrap_err().contains("without loss"));
        (answers[2].disk, answers[2].logged_zxid) = (33, 0);
        assert_eq!(chosen(&answers), Ok(2));
    }

    #[test]
    fn histories_of_two_ensembles_are_not_compared() {
        let foreign = MemberStatus { ensemble: Some(8), ..one_of_five(2, 9, 99) };
        assert!(chosen(&[one_of_five(1, 1, 10), foreign]).unwrap_err().contains("different ensembles"));
    }
}
