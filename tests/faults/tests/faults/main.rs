mod delay;
mod disks;
mod linearizability;
mod refusals;
