import { ChevronLeft, ChevronRight, FileCode2, FileMinus2, FilePlus2, ShieldAlert, TriangleAlert } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { Report, SourceFile } from "../../lib/core/types";
import { Button } from "../ui/Button";
import { Popover } from "../ui/Popover";
import { matches, SearchBox } from "../ui/SearchBox";
import { useGrowing } from "../ui/useGrowing";
import { shortFile } from "../ui/words";

type Props = {
  files: readonly SourceFile[];
  shown: string;
  report: Report | null;
  onShow: (name: string) => void;
  onAdd: () => void;
  onRemove: () => void;
};

/** Chooses which of the schema's files the editor shows. */
export function FileMenu(props: Props): ReactNode {
  const { files, shown, onShow } = props;
  const index = files.findIndex(({ name }) => name === shown);
  const step = (label: string, icon: typeof ChevronLeft, to: SourceFile | undefined): ReactNode => (
    <Button look="small" icon={icon} aria-label={label} disabled={!to} onClick={() => to && onShow(to.name)} />
  );
  const face = <code className="truncate font-normal">{shortFile(shown)}</code>;

  return (
    <div className="flex min-w-0 items-center">
      <Popover label={`Files: ${shortFile(shown)}`} icon={FileCode2} face={face} width={560}>
        {(close) => <FileList {...props} close={close} />}
      </Popover>
      {files.length > 1 && (
        <>
          {step("Previous file", ChevronLeft, files[index - 1])}
          <span className="shrink-0 text-muted tabular-nums">
            {index + 1} of {files.length}
          </span>
          {step("Next file", ChevronRight, files[index + 1])}
        </>
      )}
    </div>
  );
}

function FileList({ files, shown, report, onShow, onAdd, onRemove, close }: Props & { close: () => void }): ReactNode {
  const [search, setSearch] = useState("");
  const found = files.filter(({ name, text }) => search === "" || matches(name, search) || matches(text, search));
  const [listed, more] = useGrowing(found, { step: 100, onScroll: true });
  const leaks = report?.findings.filter(({ verdict }) => verdict === "VULNERABLE" || verdict === "BROKEN") ?? [];
  const errors = report?.diagnostics.filter(({ severity }) => severity === "error") ?? [];
  const closing = (work: () => void) => (): void => {
    close();
    work();
  };

  return (
    <div className="flex flex-col text-xs">
      {files.length > 1 && (
        <SearchBox label="Find files by name or text" className="m-1 h-7" value={search} onChange={setSearch} />
      )}
      <div className="max-h-[50dvh] overflow-y-auto">
        {listed.map(({ name }) => {
          const inFile = (items: readonly { location: { file: string } | null }[]): number =>
            items.filter(({ location }) => location?.file === name).length;
          return (
            <button
              key={name}
              type="button"
              title={name}
              aria-current={name === shown}
              className="focus-inside flex h-7 w-full items-center gap-2 rounded-md px-2.5 text-left hover:bg-hover aria-[current=true]:bg-accent-soft"
              onClick={closing(() => onShow(name))}
            >
              <code className="flex-1 truncate">{shortFile(name)}</code>
              <Tally icon={TriangleAlert} tone="text-caution" n={inFile(errors)} what="errors" />
              <Tally icon={ShieldAlert} tone="text-danger" n={inFile(leaks)} what="findings" />
            </button>
          );
        })}
        {more}
        {found.length === 0 && <p className="px-2.5 py-2 text-muted">No file has that in its name or its text.</p>}
      </div>
      <div className="mt-1 flex items-center border-t px-1 pt-1">
        <Button look="small" icon={FilePlus2} onClick={closing(onAdd)}>
          Add a file
        </Button>
        <Button look="small" icon={FileMinus2} disabled={files.length < 2} onClick={closing(onRemove)}>
          Remove this file
        </Button>
        <span className="ml-auto pr-1.5 text-muted max-sm:hidden">Files apply in this order</span>
      </div>
    </div>
  );
}

type TallyProps = { icon: typeof ShieldAlert; tone: string; n: number; what: string };

function Tally({ icon: Icon, tone, n, what }: TallyProps): ReactNode {
  if (n === 0) return null;
  return (
    <span title={what} className={`flex shrink-0 items-center gap-1 font-medium tabular-nums ${tone}`}>
      <Icon aria-hidden size={12} />
      {n} <span className="sr-only">{what}</span>
    </span>
  );
}
