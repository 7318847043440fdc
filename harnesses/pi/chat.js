// A pi extension for chats, with the two things that neither pi's RPC nor its command line can do.
import { writeFileSync } from "node:fs";

export default function (pi) {
  const notes = process.env.TWODIALS_PI_NOTES;
  delete process.env.TWODIALS_PI_NOTES;
  if (notes || globalThis.twodialsNotes) {
    // pi loads its extensions anew for each session, and the variable must not reach a pi that a tool starts.
    globalThis.twodialsNotes ??= notes;
    pi.on("session_start", (_, ctx) => writeFileSync(globalThis.twodialsNotes, ctx.sessionManager.getSessionId()));
    return;
  }
  pi.registerCommand("twodials-take-back", {
    async handler(messageId, ctx) {
      pi.appendEntry("twodials-take-back"); // pi does not move to the entry that it is at, as after a kill
      const { cancelled } = await ctx.navigateTree(messageId, { summarize: false });
      // A resumed session goes on from its last entry, so the move lasts only once an entry follows it.
      if (!cancelled) pi.appendEntry("twodials-taken-back");
    },
  });
}
