use furnmove_task::camera::{CHANNELS, Frame, FrameLayout, SIDE};
use multiversion::multiversion;

/// Turns frames into a network's input.
pub(crate) struct Packer {
    layout: FrameLayout,
    /// For each value of the input, its place among the pooled planes.
    sources: Vec<u16>,
    pooled: Vec<f32>,
}

impl Packer {
    pub fn new(layout: FrameLayout) -> Self {
        let side = layout.pooled_side();
        let mut sources = vec![0; layout.values_per_frame()];
        for source in 0..sources.len() {
            sources[layout.position(source / (side * side), source / side % side, source % side)] = source as u16;
        }
        Self { layout, pooled: vec![0.0; sources.len()], sources }
    }

    pub fn pack(&mut self, frame: &Frame, values: &mut [f32]) {
        let pooled = &mut self.pooled;
        match self.layout.pool() {
            // A constant lets the usual sizes vectorise.
            1 => pool_by::<1>(self.layout, frame, pooled),
            2 => pool_by::<2>(self.layout, frame, pooled),
            size => pool(size, self.layout, frame, pooled),
        }
        for (value, &source) in values.iter_mut().zip(&self.sources) {
            *value = pooled[usize::from(source)];
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn pool_by<const SIZE: usize>(layout: FrameLayout, frame: &Frame, pooled: &mut [f32]) {
    pool(SIZE, layout, frame, pooled);
}

#[inline(always)]
fn pool(size: usize, layout: FrameLayout, frame: &Frame, pooled: &mut [f32]) {
    let side = SIDE / size;
    for (channel, pooled_plane) in pooled.chunks_exact_mut(side * side).enumerate().take(CHANNELS) {
        let (scale, offset) = layout.scale_and_offset(channel);
        for (rows, pooled_row) in frame[channel].chunks_exact(size).zip(pooled_plane.chunks_exact_mut(side)) {
            let mut columns = [0_i32; SIDE];
            for row in rows {
                columns.iter_mut().zip(row).for_each(|(sum, &value)| *sum += i32::from(value));
            }
            for (value, columns) in pooled_row.iter_mut().zip(columns.chunks_exact(size)) {
                *value = columns.iter().sum::<i32>() as f32 * scale + offset;
            }
        }
    }
}
