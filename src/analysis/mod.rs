//! Questions about the IR. Nothing here changes it.

pub mod access;
pub mod alias;
pub mod cfg;
pub mod effects;
pub mod induction;
pub mod loops;
pub mod presence;
pub mod regions;
pub mod slice;
pub mod sum;
pub mod transfer;
