//! Has the system's allocator give back what is free.

/// Left to itself, glibc serves ever larger blocks from its heaps, which seldom shrink. A gateway
/// would then keep the memory of the tables that it copied for its largest checkpoint.
#[cfg(target_env = "gnu")]
pub fn return_large_blocks() {
    for (setting, bytes) in [(libc::M_MMAP_THRESHOLD, 1 << 20), (libc::M_TRIM_THRESHOLD, 2 << 20)] {
        // SAFETY: it takes two numbers, and has the allocator's lock while it stores one.
        #[allow(unsafe_code)]
        unsafe {
            libc::mallopt(setting, bytes)
        };
    }
}

/// Of its heaps glibc gives back only the top, so each burst would raise the memory for good.
#[cfg(target_env = "gnu")]
pub fn return_free_pages() {
    // SAFETY: it takes a number, and has each heap's lock while it looks at that heap.
    #[allow(unsafe_code)]
    unsafe {
        libc::malloc_trim(0)
    };
}

/// Other allocators do so anyway.
#[cfg(not(target_env = "gnu"))]
pub fn return_large_blocks() {}

#[cfg(not(target_env = "gnu"))]
pub fn return_free_pages() {}
