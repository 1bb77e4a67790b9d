// The compiled module and its memory. All arithmetic on the model happens in there.

const ARRAYS = {
  float32: Float32Array, float64: Float64Array, bool: Uint8Array,
  int8: Int8Array, int16: Int16Array, int32: Int32Array, int64: BigInt64Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array, uint64: BigUint64Array,
};
const range = (n, start = 0) => Array.from({ length: n }, (_, i) => start + i);
const product = (numbers) => numbers.reduce((a, b) => a * b, 1);

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text), (c) => c.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** An array in the module's memory. Entries go by their place in NumPy's order. */
class View {
  constructor(memory, { at, dtype, shape, strides }) {
    Object.assign(this, { shape, strides, size: product(shape), width: product(shape.slice(1)) });
    const length = 1 + shape.reduce((last, n, axis) => last + (n - 1) * strides[axis], 0);
    this.raw = new ARRAYS[dtype](memory.buffer, at, length);
    this.cast = dtype.endsWith("int64") ? BigInt : Number;
  }

  offset(i) {
    let offset = 0;
    for (let axis = this.shape.length - 1; axis >= 0; axis--) {
      offset += (i % this.shape[axis]) * this.strides[axis];
      i = Math.floor(i / this.shape[axis]);
    }
    return offset;
  }

  get(i = 0) { return Number(this.raw[this.offset(i)]); }
  set(i, value) { this.raw[this.offset(i)] = this.cast(value); }
  row(i) { return range(this.width, i * this.width).map((j) => this.get(j)); }
  setRow(i, values) { values.forEach((value, j) => this.set(i * this.width + j, value)); }

  values() {
    this.offsets ??= Uint32Array.from({ length: this.size }, (_, i) => this.offset(i));
    const values = new Float64Array(this.size);
    for (let i = 0; i < this.size; i++) values[i] = this.raw[this.offsets[i]];
    return values;
  }
}

class Machine {
  static async load(module) {
    const memory = new WebAssembly.Memory({ initial: (module.bytes >> 16) + 2 });
    // What a linker and a C library would have supplied.
    const env = {
      __linear_memory: memory,
      __stack_pointer: new WebAssembly.Global({ value: "i32", mutable: true }, module.stack),
      __indirect_function_table: new WebAssembly.Table({ initial: 0, element: "anyfunc" }),
    };
    const library = { sin: Math.sin, cos: Math.cos, pow: Math.pow, fmod: (x, y) => x % y };
    for (const [name, f] of Object.entries(library)) env[name] = env[`${name}f`] = f;
    const { instance } = await WebAssembly.instantiate(await unpack(module.code), { env });
    return new Machine(module, memory, instance.exports, await unpack(module.contents));
  }

  constructor(module, memory, exports, contents) {
    Object.assign(this, { memory, bytes: new Uint8Array(memory.buffer), state: module.state });
    let start = 0;
    for (const [at, length] of module.segments) {
      this.bytes.set(contents.subarray(start, (start += length)), at);
    }
    this.functions = {};
    for (const [name, { rows, results }] of Object.entries(module.functions)) {
      const [steps, size] = rows.shape;
      const table = new Int32Array(memory.buffer, rows.at, 2 * steps * size); // of 64-bit numbers
      const views = results.map((result) => this.view(result));
      this.functions[name] = { run: exports[name], table, steps, size, results: views };
    }
  }

  view(place) { return place && new View(this.memory, place); }

  /** Call a function on batch after batch of these rows. Each result has an entry for each call. */
  call(name, rows = [0]) {
    const { run, table, size, results } = this.functions[name];
    for (let i = 0; i < rows.length; i++) table[2 * i] = rows[i];
    if (!run(rows.length / size)) results[0].raw.fill(NaN); // An index was out of range.
    return results;
  }

  /** The weights, the optimizer's state and the random counters. */
  snapshot() { return this.state.map(([at, length]) => this.bytes.slice(at, at + length)); }
  restore(snapshot) { this.state.forEach(([at], i) => this.bytes.set(snapshot[i], at)); }
}
