//! The order in which to draw latent variables, whatever the order of their statements.

use cranelift_entity::EntitySet;

use super::graph::Graph;
use crate::Value;

/// Latent variables that one run through the function draws.
pub struct Generation {
    /// Their places among the latent variables. Each depends only on earlier generations, or on members that depend on
    /// it in turn, as the elements of a random walk do.
    pub members: Vec<usize>,
    /// The values that this run cannot compute, or has no need to.
    pub absent: EntitySet<Value>,
}

pub fn generations(graph: &Graph<'_>) -> Vec<Generation> {
    let buffers = |places: &[usize]| places.iter().flat_map(|&k| graph.latents[k].1.values.clone()).collect::<Vec<_>>();
    let mut waiting: Vec<usize> = (0..graph.latents.len()).collect();
    let causes: Vec<_> = waiting.iter().map(|&k| graph.causes(buffers(&[k]))).collect();
    let needs = |k: usize, other: usize| graph.latents[other].1.values.iter().any(|&it| causes[k].contains(it));
    let mut generations = Vec::new();
    while !waiting.is_empty() {
        let is_ready = |&k: &usize| waiting.iter().all(|&other| !needs(k, other) || needs(other, k));
        let (members, later): (Vec<_>, Vec<_>) = waiting.iter().copied().partition(is_ready);
        let needed = graph.causes(buffers(&members));
        let reads = buffers(&members).into_iter().flat_map(|buffer| graph.readers(buffer)).copied();
        let absent = graph.effects(reads.filter(|&read| !needed.contains(read)).chain(buffers(&later)));
        generations.push(Generation { members, absent });
        waiting = later;
    }
    generations
}
