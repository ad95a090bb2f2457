import { Bytes } from "./bytes";
import { fail } from "./failure";
import { takeLine } from "./protocol";

/** The fields of one input row, without quotes or escapes. */
export class Row {
  private readonly fields: StaticArray<Bytes>;

  constructor(private readonly columns: string[]) {
    const fields = new StaticArray<Bytes>(columns.length);
    for (let i = 0; i < fields.length; i++) fields[i] = new Bytes();
    this.fields = fields;
  }

  /** Returns the field in the declared column called `name`. */
  get(name: string): Bytes {
    const index = this.columns.indexOf(name);
    if (index < 0) fail(`the job did not declare the column "${name}"`);
    return this.fields[index];
  }

  /** Returns the field in the declared column with this index, counting from 0. */
  at(index: i32): Bytes {
    return this.fields[index];
  }

  /** For the SDK: becomes the row at `record`, and returns the next row's address. */
  take(record: usize): usize {
    const fields = this.fields;
    for (let i = 0; i < fields.length; i++) record = takeLine(record, unchecked(fields[i]));
    return record;
  }
}
