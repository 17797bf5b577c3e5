# Each subcommand and flag, but for those of the remote cache's test.
set -e
spvforge --version
spvforge compile kernels.mlir --manifest spvforge.yaml --target desktop -o called/desktop --emit spv,ll,json \
    --validate --spirv-val spirv-val -j 1 --explain --report called/report.json
spvforge compile fill.mlir --output called/fill --emit json,h,o -D TYPE=i32 -g --index-bits 64 --workgroup-size 8,2 \
    --restrict --scalars push-constants --symbol-prefix my_ --cpu x86-64-v2 --triple x86_64-unknown-linux-gnu \
    --split-input-file --jobs 2 --no-cache
spvforge compile shader.spv -o called/shader.json --spec 3=9 --cache-dir elsewhere --cache-max-size 10M \
    --cache-read-only --remote-cache '' --remote-read-only --remote-timeout 2
spvforge compile kernels.mlir --print-ir-after lower | grep -q mirror
spvforge build spvforge.yaml -o called/project --target plain --target opencl2.0
spvforge run kernels.mlir --kernel axpy x.npy y=y.npy a=-2 --grid 2 -o called/run --compare --rtol 0 --atol 1e-6
spvforge run shader.spv scale.npy counts.npy --grid 2 --block 3 --push-constants push.npy --device vulkan -o called/run
spvforge runtime --no-vulkan | xargs -d '\n' ls
spvforge cache stats --json > called/stats.json
spvforge cache prune --unused-since 30d
spvforge cache verify
spvforge cache clear
