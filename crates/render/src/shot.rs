//! What there is to draw, in a form that both cameras share.

use furnmove_scene::props::Prop;
use furnmove_scene::{Bounds, Color, Material, Pose, Scene};
use furnmove_task::{CELL_METRES, Heading};

use crate::shading::{GLOW, TILED};

/// One agent's view: the only thing that crosses to a GPU for each frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shot {
    pub scene: usize,
    pub eye: Pose,
    pub partner: Pose,
    pub tv: Pose,
    pub goal: Pose,
}

impl Shot {
    /// In the order of [`Prop::ALL`].
    pub(crate) fn prop_poses(&self) -> [Pose; 3] {
        [self.tv, self.goal, self.partner]
    }
}

/// A box ready to draw.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Brick {
    pub min: [f32; 3],
    pub max: [f32; 3],
    /// Red in the lowest byte, then green and blue, then the flags of [`crate::shading`].
    pub paint: u32,
}

impl Brick {
    fn new(bounds: Bounds, [red, green, blue]: Color, material: Material) -> Self {
        let flags = match material {
            Material::Matte => 0,
            Material::Tiled => TILED,
            Material::Glow => GLOW,
        };
        Self {
            min: bounds.min.map(|v| v as f32),
            max: bounds.max.map(|v| v as f32),
            paint: u32::from_le_bytes([red, green, blue, 0]) | flags,
        }
    }

    /// Turned clockwise about the vertical axis, then moved by `[x, z]`.
    #[inline]
    pub(crate) fn placed(self, heading: Heading, [x, z]: [f32; 2]) -> Self {
        let ([x0, y0, z0], [x1, y1, z1]) = (self.min, self.max);
        let [x0, x1, z0, z1] = match heading {
            Heading::North => [x0, x1, z0, z1],
            Heading::East => [z0, z1, -x1, -x0],
            Heading::South => [-x1, -x0, -z1, -z0],
            Heading::West => [-z1, -z0, x0, x1],
        };
        Self { min: [x0 + x, y0, z0 + z], max: [x1 + x, y1, z1 + z], ..self }
    }
}

/// A scene's boxes, measured from the centre of cell (0, 0).
#[derive(Clone, Debug)]
pub(crate) struct Set {
    pub bricks: Vec<Brick>,
}

impl Set {
    pub(crate) fn new(scene: &Scene) -> Self {
        let shift = [-scene.origin.x_min, -scene.origin.z_max];
        Self {
            bricks: scene
                .solids
                .iter()
                .map(|solid| Brick::new(solid.bounds.placed(shift, Heading::North), solid.color, solid.material))
                .collect(),
        }
    }
}

/// Each prop's boxes in its own frame, with the prop's place in [`Prop::ALL`].
pub(crate) fn prop_bricks() -> impl Iterator<Item = (usize, Brick)> {
    let parts =
        Prop::ALL.into_iter().enumerate().flat_map(|(index, prop)| prop.parts().iter().map(move |part| (index, part)));
    parts.map(|(index, part)| (index, Brick::new(part.bounds, part.color, part.material)))
}

/// `[x, z]` from the centre of cell (0, 0).
pub(crate) fn position(pose: Pose) -> [f32; 2] {
    [f32::from(pose.cell.col), -f32::from(pose.cell.row)].map(|cells| cells * CELL_METRES as f32)
}
