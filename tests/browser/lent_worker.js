// Python takes longer to start than a chapter takes to run, so one tab lends its worker to the rest.
// The page, the worker and the messages between them are the site's own.
const channel = new BroadcastChannel("python");
const RealWorker = Worker;

// Each chapter gets a new copy of the package, and no names. Only NumPy stays imported.
const FORGET = `
import importlib, sys
sys.dont_write_bytecode = False
for name in [name for name in sys.modules if name.partition(".")[0] == "opatlas"]:
    del sys.modules[name]
importlib.reload(sys.modules["kernel"])
`;

window.lendWorker = async (address) => {
  const worker = new RealWorker(address, { type: "module" });
  const answer = () =>
    new Promise((resolve, reject) => {
      worker.onerror = reject;
      worker.onmessage = ({ data }) => {
        if ("failed" in data || data.answer?.raised) reject(new Error(JSON.stringify(data)));
        else if ("answer" in data) resolve();
      };
    });
  await answer();
  window.forget = async () => {
    for (const request of [["run", FORGET, "forget"], ["_forget"]]) {
      worker.postMessage(request);
      await answer();
    }
    worker.onmessage = ({ data }) => channel.postMessage(data);
  };
  channel.onmessage = ({ data }) => worker.postMessage(data);
};

window.Worker = class {
  constructor() {
    channel.onmessage = (event) => this.onmessage(event);
    setTimeout(() => this.onmessage({ data: { answer: null } })); // it has started already
  }

  postMessage(request) {
    channel.postMessage(request);
  }
};
