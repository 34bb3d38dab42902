// Hands the trace to Perfetto's page, which reads it in the browser. It runs only on a click.

const PERFETTO = "https://ui.perfetto.dev";

function openInPerfetto(say) {
  const tab = window.open(PERFETTO);
  if (!tab) return say("The browser blocked the new tab. Allow pop-ups, or download the trace.");
  let tries = 0;
  const stop = () => {
    clearInterval(pinging);
    removeEventListener("message", onMessage);
  };
  const pinging = setInterval(() => {
    if (!tab.closed && ++tries < 600) return tab.postMessage("PING", PERFETTO);
    stop();
    say("Perfetto did not answer. Download the trace and open it there.");
  }, 100);
  async function onMessage(event) {
    if (event.source !== tab || event.origin !== PERFETTO || event.data !== "PONG") return;
    stop();
    const { buffer } = new TextEncoder().encode(await data("trace"));
    tab.postMessage({ perfetto: { buffer, title: "tracepage" } }, PERFETTO);
    say("The trace is open in Perfetto.");
  }
  addEventListener("message", onMessage);
  say("Waiting for Perfetto…");
}
