//! Squares field elements on the GPU.

extern "C" {
    fn kernels_modulus() -> u32;
    fn kernels_gpu_count() -> i32;
    fn kernels_square(values: *mut u32, count: usize) -> i32;
}

/// Whether the crate was built without CUDA.
pub const STUBS: bool = cfg!(stub_kernels);

pub fn modulus() -> u32 {
    unsafe { kernels_modulus() }
}

pub fn has_gpu() -> bool {
    unsafe { kernels_gpu_count() > 0 }
}

/// Squares each value in place; the error is a `cudaError_t`.
pub fn square(values: &mut [u32]) -> Result<(), i32> {
    match unsafe { kernels_square(values.as_mut_ptr(), values.len()) } {
        0 => Ok(()),
        status => Err(status),
    }
}

#[test]
fn squares_on_a_gpu_and_fails_without_one() {
    println!("modulus {}, stubs {}, gpu {}", modulus(), STUBS, has_gpu());
    let mut values = [3, modulus() - 2];
    assert_eq!(square(&mut values).is_ok(), has_gpu());
    assert_eq!(values, if has_gpu() { [9, 4] } else { [3, modulus() - 2] });
}
