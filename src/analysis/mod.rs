//! Questions about the IR. Nothing here changes it.

pub mod access;
pub mod alias;
pub mod cfg;
pub mod effects;
pub mod loops;
pub mod presence;
pub mod sum;
pub mod transfer;
