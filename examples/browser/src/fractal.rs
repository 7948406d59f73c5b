//! The work. Nothing here knows of framewise.

/// The size of the canvas in `www/index.html`.
pub const WIDTH: usize = 640;
pub const HEIGHT: usize = 360;
/// The picture is made in runs of this many pixels.
pub const RUN: usize = 16;
const ITERATIONS: u32 = 250;

#[derive(Clone, Copy)]
pub struct View {
    pub name: &'static str,
    centre: (f64, f64),
    width: f64,
}

pub const VIEWS: [View; 3] = [
    View { name: "The whole set", centre: (-0.6, 0.0), width: 4.2 },
    View { name: "A valley", centre: (-0.75, 0.13), width: 0.12 },
    View { name: "A spiral", centre: (-0.7616, -0.0848), width: 0.006 },
];

impl View {
    /// The RGBA bytes of one run, with `grid` by `grid` samples in each pixel.
    pub fn colours(self, run: usize, grid: usize) -> Vec<u8> {
        let pixel = |index: usize| {
            let mut sum = [0.0; 3];
            for sample in 0..grid * grid {
                let x = (index % WIDTH) as f64 + (sample % grid) as f64 / grid as f64;
                let y = (index / WIDTH) as f64 + (sample / grid) as f64 / grid as f64;
                sum.iter_mut().zip(self.colour(x, y)).for_each(|(sum, part)| *sum += part);
            }
            let [r, g, b] = sum.map(|sum| (sum * 255.0 / (grid * grid) as f64) as u8);
            [r, g, b, 255]
        };
        (run * RUN..(run + 1) * RUN).flat_map(pixel).collect()
    }

    fn colour(self, x: f64, y: f64) -> [f64; 3] {
        let scale = self.width / WIDTH as f64;
        let re = self.centre.0 + (x - WIDTH as f64 / 2.0) * scale;
        let im = self.centre.1 + (y - HEIGHT as f64 / 2.0) * scale;
        let (mut a, mut b) = (0.0, 0.0);
        for n in 0..ITERATIONS {
            (a, b) = (a * a - b * b + re, 2.0 * a * b + im);
            if a * a + b * b > 4.0 {
                let phase = f64::from(n).sqrt() * 0.7;
                return [0.0, 0.5, 1.0].map(|shift| 0.5 - 0.5 * (phase + shift - 0.5).cos());
            }
        }
        [0.0; 3]
    }
}
