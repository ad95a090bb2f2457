// Standard output carries a job's records, so asconfig.json puts this in
// the place of console, and whatever the job logs goes to standard error.

export namespace motley_console {
  export function log(message: string = ""): void {
    process.stderr.write(message + "\n");
  }

  export function debug(message: string = ""): void {
    log("Debug: " + message);
  }

  export function info(message: string = ""): void {
    log("Info: " + message);
  }

  export function warn(message: string = ""): void {
    log("Warning: " + message);
  }

  export function error(message: string = ""): void {
    log("Error: " + message);
  }

  export function assert<T>(condition: T, message: string = ""): void {
    if (!condition) log("Assertion failed: " + message);
  }
}
