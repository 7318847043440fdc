// A pi extension for listing. It has pi build the request for every model and level, and stops each before it is sent.
// pi's own list of levels will not do: it sends some of them as others, and some not at all.
import { writeFileSync } from "node:fs";
import { clampThinkingLevel, getSupportedThinkingLevels, streamSimple } from "@earendil-works/pi-ai/compat";
import { getAgentDir } from "@earendil-works/pi-coding-agent";

const SETTINGS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"];
// With a made-up key, no login is read or refreshed. One API takes the key apart, so it has the form of a token.
const KEY = `none.${btoa(JSON.stringify({ "https://api.openai.com/auth": { chatgpt_account_id: "none" } }))}.none`;

async function requestFor(model, setting, thinkingBudgets) {
  let request = null;
  const stop = (payload) => {
    request = payload;
    throw new Error("only the request was wanted");
  };
  const reasoning = setting === "off" ? undefined : setting;
  const options = { apiKey: KEY, maxRetries: 0, reasoning, thinkingBudgets, onPayload: stop };
  try {
    await streamSimple(model, { messages: [{ role: "user", content: "x", timestamp: 0 }] }, options).result();
  } catch {} // an API that pi's library does not have
  return request;
}

export default function (pi) {
  pi.registerCommand("twodials-describe-models", {
    async handler(argument, { modelRegistry, model: start, scopedModels }) {
      const { path, thinkingBudgets } = JSON.parse(argument);
      const idOf = (model) => model && `${model.provider}/${model.id}`;
      const models = [];
      for (const model of modelRegistry.getAvailable()) {
        // Another extension's code for sending need not stop where pi's own does.
        const isForeign =
          modelRegistry.getRegisteredProviderConfig(model.provider)?.streamSimple ||
          modelRegistry.getRegisteredNativeProvider(model.provider);
        const requests = {};
        for (const setting of getSupportedThinkingLevels(model)) {
          requests[setting] = model.reasoning && !isForeign ? await requestFor(model, setting, thinkingBudgets) : null;
        }
        const clamped = Object.fromEntries(SETTINGS.map((setting) => [setting, clampThinkingLevel(model, setting)]));
        const { provider, id, cost, contextWindow } = model;
        models.push({ provider, id, cost, contextWindow, requests, clamped });
      }
      const scoped = scopedModels.map((each) => [idOf(each.model), each.thinkingLevel ?? null]);
      const error = modelRegistry.getError?.();
      writeFileSync(path, JSON.stringify({ folder: getAgentDir(), start: idOf(start), scoped, models, error }));
    },
  });
}
