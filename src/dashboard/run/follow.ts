import { createParser } from 'eventsource-parser';
import { useEffect, useState } from 'preact/hooks';
import type { RunEvent } from '../../core/contracts/events.js';
import { runPath, send } from '../api.js';
import { keepLooking } from '../hooks.js';
import { extend, newStory, type Story } from './story.js';

/** Events that come within this long of each other are drawn together. */
const DRAW_AFTER_MS = 60;

interface View {
  story: Story;
  /** The events that were stored when the page opened have all come. Until then the story is not to be drawn. */
  isLoaded: boolean;
  error?: unknown;
}

/** A run, live. After a break, or once the run has ended, it asks again from the last event that it has. */
export function useStory(runId: string): View {
  const [view, setView] = useState<View>(() => ({ story: newStory(), isLoaded: false }));
  const { story } = view;
  useEffect(() => {
    let timer: ReturnType<typeof setTimeout> | undefined;
    let stored: number | undefined;
    const draw = (error?: unknown): void => {
      clearTimeout(timer);
      timer = undefined;
      setView({ story, isLoaded: story.state.seq >= (stored ?? Infinity), error });
    };
    const stop = keepLooking(async (signal) => {
      try {
        const path = `${runPath(runId)}/events?after=${story.state.seq}`;
        const { body, headers } = await send(path, { signal }, (response) => response);
        stored ??= Number(headers.get('last-stored-seq'));
        timer ??= setTimeout(draw, DRAW_AFTER_MS);
        await readEvents(body, (event) => {
          if (event.seq === story.state.seq + 1) extend(story, event);
          timer ??= setTimeout(draw, DRAW_AFTER_MS);
        });
        if (!signal.aborted) draw();
      } catch (error) {
        if (!signal.aborted) draw(error);
      }
    });
    return () => {
      stop();
      clearTimeout(timer);
    };
  }, [runId, story]);
  return view;
}

/** `EventSource` cannot send a token, so the stream is fetched and then parsed. */
async function readEvents(body: Response['body'], onEvent: (event: RunEvent) => void): Promise<void> {
  const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
  const parser = createParser({ onEvent: ({ data }) => onEvent(JSON.parse(data)) });
  // A stream that broke is simply opened again, and that attempt says what is wrong.
  const read = async (): Promise<string | undefined> => (await reader?.read().catch(() => undefined))?.value;
  for (let chunk = await read(); chunk !== undefined; chunk = await read()) parser.feed(chunk);
}
