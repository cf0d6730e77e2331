//! Kernels.

use crate::Kernel;

pub(crate) static KERNELS: &[&Kernel] = &[];
