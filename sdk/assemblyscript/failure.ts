import { Bytes } from "./bytes";

let step = "";
let subject: Bytes | null = null;

/** Says what a failure is to be blamed on from now on. */
export function blame(newStep: string, newSubject: Bytes | null): void {
  step = newStep;
  subject = newSubject;
}

/** Fails the job with a message. The current line or key is shown too. */
export function fail(message: string): void {
  const bytes = subject;
  process.stderr.write(bytes ? `${step} ${bytes.quote()}: ${message}\n` : `${message}\n`);
  process.exit(1);
}
