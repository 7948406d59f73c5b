// Loads the game in place of miniquad's `load`, which knows only its own imports. framewise reads
// the clock through wasm-bindgen's, so the module needs both sets.

import * as bindings from "./game_bg.js";

// Each name that this file does not declare is a global of miniquad's `gl.js`.

// Plugins, such as the one for audio, add their own imports.
register_plugins(plugins);
const imports = { ...importObject, "./game_bg.js": bindings };
const { instance } = await WebAssembly.instantiateStreaming(fetch("game_bg.wasm"), imports);
window.wasm_memory = instance.exports.memory;
window.wasm_exports = instance.exports;
bindings.__wbg_set_wasm(instance.exports);
init_plugins(plugins);

// This sets the bindings up, and then calls the game's `main`.
instance.exports.__wbindgen_start();
