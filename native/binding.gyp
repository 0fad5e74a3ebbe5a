{
  # Each instruction set is a library of its own, so that its compiler flags reach no other code.
  'target_defaults': {
    'cflags_cc!': ['-fno-exceptions', '-std=gnu++17'],
    'cflags_cc': ['-std=gnu++20', '-fexceptions', '-fPIC', '-fvisibility=hidden', '-ffp-contract=off',
                  '-fno-math-errno', '-fno-strict-aliasing', '-fomit-frame-pointer', '-Wno-psabi'],
    'xcode_settings': {
      'CLANG_CXX_LANGUAGE_STANDARD': 'gnu++20',
      'GCC_ENABLE_CPP_EXCEPTIONS': 'YES',
      'GCC_OPTIMIZATION_LEVEL': '3',
      'OTHER_CPLUSPLUSFLAGS': ['-fvisibility=hidden', '-ffp-contract=off', '-fno-math-errno', '-fno-strict-aliasing'],
    },
  },
  'variables': {
    'avx2_flags': ['-mavx2', '-mfma'],
    'avx512_flags': ['-mavx2', '-mfma', '-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl'],
  },
  'targets': [
    {
      'target_name': 'rlr',
      'sources': [
        'bindings/addon.cc', 'bindings/attention.cc', 'bindings/head.cc', 'bindings/layers.cc', 'bindings/policy.cc',
        'bindings/delta-rule.cc', 'bindings/experts.cc', 'bindings/recurrent.cc',
        'bindings/optimizer.cc',
        'dispatch.cc', 'policy-tasks.cc', 'pool.cc', 'truncate.cc', 'isa/portable.cc',
      ],
      'include_dirs': ["<!(node -p \"require('node-addon-api').include_dir\")"],
      'defines': ['NAPI_VERSION=8', 'NAPI_CPP_EXCEPTIONS'],
      'conditions': [
        ['target_arch=="x64"', {'dependencies': ['avx2', 'avx512', 'avx512bf16']}],
        ['target_arch=="arm64"', {'sources': ['isa/neon.cc']}],
      ],
    },
    {
      # It opens NVIDIA's libraries at run time, so it builds without them.
      'target_name': 'cuda',
      'sources': ['cuda/host/compiler.cc', 'cuda/host/driver.cc', 'cuda/host/nccl.cc', 'cuda/host/products.cc'],
      'include_dirs': ["<!(node -p \"require('node-addon-api').include_dir\")"],
      'defines': ['NAPI_VERSION=8', 'NAPI_CPP_EXCEPTIONS'],
      'conditions': [['OS=="linux"', {'libraries': ['-ldl']}]],
    },
  ],
  'conditions': [
    ['target_arch=="x64"', {
      'targets': [
        {
          'target_name': 'avx2',
          'type': 'static_library',
          'sources': ['isa/avx2.cc'],
          'cflags_cc': ['<@(avx2_flags)'],
          'xcode_settings': {'OTHER_CPLUSPLUSFLAGS': ['<@(avx2_flags)']},
        },
        {
          'target_name': 'avx512',
          'type': 'static_library',
          'sources': ['isa/avx512.cc'],
          'cflags_cc': ['<@(avx512_flags)'],
          'xcode_settings': {'OTHER_CPLUSPLUSFLAGS': ['<@(avx512_flags)']},
        },
        {
          'target_name': 'avx512bf16',
          'type': 'static_library',
          'sources': ['isa/avx512bf16.cc'],
          'cflags_cc': ['<@(avx512_flags)', '-mavx512bf16'],
          'xcode_settings': {'OTHER_CPLUSPLUSFLAGS': ['<@(avx512_flags)', '-mavx512bf16']},
        },
      ],
    }],
  ],
}
