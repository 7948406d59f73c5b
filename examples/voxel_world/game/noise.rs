//! Value noise.

/// Gives a smooth value from 0 to 1, with features about one unit wide.
pub fn noise(seed: u64, point: [f32; 3]) -> f32 {
    let cell = point.map(|p| p.floor());
    let [tx, ty, tz] = [0, 1, 2].map(|axis| {
        let t = point[axis] - cell[axis];
        t * t * (3.0 - 2.0 * t)
    });
    let [x, y, z] = cell.map(|c| c as i32);
    let edge = |y, z| mix(corner(seed, [x, y, z]), corner(seed, [x + 1, y, z]), tx);
    let face = |z| mix(edge(y, z), edge(y + 1, z), ty);
    mix(face(z), face(z + 1), tz)
}

fn mix(a: f32, b: f32, t: f32) -> f32 {
    a + (b - a) * t
}

fn corner(seed: u64, cell: [i32; 3]) -> f32 {
    let hash = cell.iter().fold(seed, |hash, &c| {
        (hash ^ (hash >> 29) ^ c as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
    });
    (hash >> 40) as f32 / (1 << 24) as f32
}
