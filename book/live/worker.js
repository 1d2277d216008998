// Pyodide, off the page's main thread. It answers the requests of python.js one at a time.
// The build defines DOWNLOAD_BYTES and WHEELS, the last of which holds the playground's own modules.
import kernelSource from "./kernel.py";

const address = (name) => new URL(name, import.meta.url).href;

function fail(error) {
  postMessage({ failed: String(error?.message ?? error) });
}

// Pyodide tells of neither its progress nor a failed download, so its requests pass through here.
function watchDownloads(plainFetch) {
  let received = 0;
  const count = (chunk, stream) => {
    received += chunk.length;
    postMessage({ progress: Math.min(received / DOWNLOAD_BYTES, 1) });
    stream.enqueue(chunk);
  };
  return async (url, options) => {
    const name = new URL(url).pathname.split("/").pop();
    const failed = () => fail(`${name} could not be downloaded`);
    const response = await plainFetch(url, options).catch(failed);
    if (!response?.ok) failed();
    const counter = new TransformStream({ transform: count });
    response.body.pipeTo(counter.writable).catch(failed);
    // Not every host knows this type, and a browser insists on it.
    const headers = name.endsWith(".wasm") ? { "Content-Type": "application/wasm" } : {};
    return new Response(counter.readable, { headers });
  };
}

async function startKernel() {
  const plainFetch = fetch;
  self.fetch = watchDownloads(plainFetch);
  const wheels = WHEELS.map(async (name) => (await fetch(address(name))).arrayBuffer());
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all([
    import(address("pyodide.js")),
    import(address("pyodide.asm.js")),
  ]);
  const pyodide = await loadPyodide({ indexURL: address("."), createPyodideModule });
  const modules = wheels.pop();
  for (const wheel of wheels) pyodide.unpackArchive(await wheel, "wheel");
  pyodide.unpackArchive(await modules, "zip");
  self.fetch = plainFetch;

  pyodide.FS.writeFile("kernel.py", kernelSource);
  return pyodide.pyimport("kernel").Kernel((output) => postMessage({ output: JSON.parse(output) }));
}

const kernel = startKernel();
kernel.then(() => postMessage({ answer: null }), fail);

onmessage = async ({ data: request }) => {
  try {
    postMessage({ answer: JSON.parse((await kernel).answer(JSON.stringify(request))) });
  } catch (error) {
    fail(error);
  }
};
