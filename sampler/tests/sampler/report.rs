//! The HTML report.

use stanlift_sampler::{Draws, Report, Stats};

use crate::summary::{fit, mapped, series};

fn page(title: &str, draws: &Draws) -> String {
    Report { title, draws, summary: &draws.summary() }.to_string()
}

fn moving(row: &[f64]) -> Stats {
    Stats { leapfrog_steps: 1, step_size: 0.1, accept_stat: 0.9, divergent: row[0] < -0.45, ..Stats::default() }
}

#[test]
fn a_page_has_every_plot_and_needs_nothing_else() {
    let columns = [("<i>", series(2, 200, 0.0, 1.0)), ("b.1", series(2, 200, 0.5, 0.0))];
    let page = page("</title><script>&", &fit(&columns, moving));
    for part in ["Trace", "Density", "Ranks", "Scalars", "&lt;i&gt; against b[1]", "&lt;script&gt;&amp;", "not mixed"] {
        assert!(page.contains(part), "{part}");
    }
    for part in ["<i>", "<script", "http", "src=", "href=", "url("] {
        assert!(!page.contains(part), "{part}");
    }
}

#[test]
fn a_wide_or_long_fit_gives_a_small_page_that_shows_its_faults() {
    let mut wide: Vec<_> = (1..=2000).map(|k| (format!("x.{k}"), series(2, 40, 0.0, 0.0))).collect();
    wide[1233].1 = series(2, 40, 0.0, 5.0);
    let wide = page("", &fit(&wide, moving));
    assert!(wide.len() < 200_000 && wide.contains(r#"<h3 class="flag">x[1234]"#), "{}", wide.len());
    assert!(page("", &fit(&[("x", series(2, 20_000, 0.0, 0.0))], moving)).len() < 120_000);
}

#[test]
fn odd_columns_give_only_finite_coordinates() {
    let shapes: [fn(f64) -> f64; 7] =
        [|_| 0.0, |_| f64::NAN, |_| 1e300, |x| x / 0.0, |x| x * f64::MAX * 2.0, |x| x * 1e-320, |x| (9.0 * x).round()];
    for (chains, draws) in [(1, 0), (1, 1), (3, 5), (9, 30)] {
        let noise = series(chains, draws, 0.0, 0.0);
        let columns: Vec<_> =
            shapes.iter().zip(1..).map(|(shape, k)| (format!("x.{k}"), mapped(&noise, shape))).collect();
        let page = page("", &fit(&columns, moving));
        for attribute in page.split(" d=\"").skip(1).filter_map(|rest| rest.split('"').next()) {
            assert!(attribute.chars().all(|c| c.is_ascii_digit() || "M. ".contains(c)), "{attribute}");
        }
    }
}
