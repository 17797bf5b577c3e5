/* Keeps each INTERNAL function out of a DLL's exports. Windows has no visibility, and MinGW's linkers export all that
 * they are not told to leave out. Marking the public functions instead would stop that for the DLL's own. */
#if defined(__MINGW32__) || defined(__CYGWIN__)
#define HIDE(name) ".ascii \" -exclude-symbols:spvforge_" #name "\"\n"
__asm__(".section .drectve\n"
        HIDE(process) HIDE(check_process) HIDE(new_buffer) HIDE(check_index) HIDE(check_extent) HIDE(check_apart)
        HIDE(check_fit) HIDE(launch_own) HIDE(cpu_new) HIDE(cpu_spread) HIDE(fail) HIDE(new_state) HIDE(find_state)
        HIDE(run_state) HIDE(free_state) HIDE(services) HIDE(upload) HIDE(take_buffer) HIDE(lend_memory)
        HIDE(keep_buffers) HIDE(drop_references) HIDE(free_buffers) HIDE(take_from_arena) HIDE(empty_arena)
        HIDE(free_arena) HIDE(discard_weights) HIDE(find_weights) HIDE(set_weights) HIDE(pool_new) HIDE(pool_size)
        HIDE(pool_start) HIDE(pool_run) HIDE(pool_forget_threads) HIDE(pool_free)
        ".text");
__asm__(".section .drectve\n"
        HIDE(vulkan_find_loader) HIDE(vulkan_status) HIDE(vulkan_close) HIDE(vulkan_extension)
        HIDE(vulkan_create_device) HIDE(vulkan_note_features) HIDE(vulkan_choose_subgroups) HIDE(vulkan_note_matrices)
        HIDE(vulkan_check_matrices) HIDE(vulkan_choose_code) HIDE(vulkan_pipeline) HIDE(vulkan_destroy_pipelines)
        HIDE(vulkan_close_pipeline_cache) HIDE(vulkan_allocate) HIDE(vulkan_free) HIDE(vulkan_take)
        HIDE(vulkan_give_back) HIDE(vulkan_has_much_idle) HIDE(vulkan_free_idle_blocks) HIDE(vulkan_start_recordings)
        HIDE(vulkan_stop_recordings) HIDE(vulkan_find_recording) HIDE(vulkan_can_record) HIDE(vulkan_record)
        HIDE(vulkan_forget_recordings) HIDE(vulkan_begin) HIDE(vulkan_await) HIDE(vulkan_touch) HIDE(vulkan_add_step)
        HIDE(vulkan_stage) HIDE(vulkan_end_launch) HIDE(vulkan_flush) HIDE(vulkan_finish) HIDE(vulkan_start_afresh)
        HIDE(vulkan_start) HIDE(vulkan_stop)
        ".text");
#undef HIDE
#endif
