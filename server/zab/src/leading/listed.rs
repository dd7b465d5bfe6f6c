//! Which server list the voters' zoo.cfg files agree on.

use zabra_base::Roster;

/// The list that more than half of `voters` read. With `any`, the leader's own will do.
pub fn agreed(own: Option<&Roster>, others: &[&Roster], voters: usize, any: bool) -> Option<Roster> {
    let all = || own.into_iter().chain(others.iter().copied());
    let with_real_hosts = |list: &Roster| {
        let mut list = list.clone();
        for (id, server) in list.0.iter_mut().filter(|(_, server)| server.has_wildcard_host()) {
            let named = all().filter_map(|other| other.0.get(id)).find(|other| !other.has_wildcard_host());
            server.host = named.unwrap_or(server).host.clone();
        }
        list
    };
    let lists: Vec<_> = all().map(with_real_hosts).collect();
    let has_quorum = |list: &&Roster| lists.iter().filter(|other| other == list).count() > voters / 2;
    lists.iter().find(has_quorum).or(lists.first().filter(|_| any)).cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(hosts: &[&str]) -> Roster {
        let lines = hosts.iter().zip(1..).map(|(host, id)| format!("server.{id}={host}:1:2\n"));
        lines.collect::<String>().parse().unwrap()
    }

    #[test]
    fn a_members_own_wildcard_host_is_filled_in_from_the_others() {
        let (first, second) = (list(&["0.0.0.0", "b", "c"]), list(&["a", "0.0.0.0", "c"]));
        assert_eq!(agreed(Some(&first), &[&second], 3, false), Some(list(&["a", "b", "c"])));
    }

    #[test]
    fn a_minoritys_list_counts_only_while_there_is_no_roster() {
        let (old, new) = (list(&["a", "b", "c"]), list(&["a", "b", "c", "d"]));
        assert_eq!(agreed(Some(&new), &[&old], 3, false), None);
        assert_eq!(agreed(Some(&new), &[&old, &old], 3, false), Some(old.clone()));
        assert_eq!(agreed(Some(&new), &[&old], 3, true), Some(new));
    }
}
