import type { VNode } from 'preact';

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5 6.25 6.25 0 0 0 0-12.5z';

const PATHS = {
  done: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  stopped: 'M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM5.5 8h5',
  failed: `${RING}M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2`,
  waiting: `${RING}M6.5 5.8v4.4M9.5 5.8v4.4`,
  queued: `${RING}M8 4.8V8l2 1.3`,
  running: 'M8 1.75A6.25 6.25 0 1 1 1.75 8',
  open: RING,
  claimed: `${RING}M5.5 8h5`,
  blocked: `${RING}M3.7 12.3l8.6-8.6`,
  verified: 'M8 1.5l5.5 2v4.2c0 3.2-2.2 5.6-5.5 6.8-3.3-1.2-5.5-3.6-5.5-6.8V3.5zM5.6 8l1.7 1.7 3.1-3.4',
  like: 'M5 7.2L7.8 2c1.2 0 1.8.9 1.6 2L9 6.5h3.6c.9 0 1.5.8 1.3 1.7l-1 4.3c-.2.6-.7 1-1.3 1H5zM5 7.2H2v6.3h3',
  dislike: 'M5 8.8L7.8 14c1.2 0 1.8-.9 1.6-2L9 9.5h3.6c.9 0 1.5-.8 1.3-1.7l-1-4.3c-.2-.6-.7-1-1.3-1H5zM5 8.8H2V2.5h3',
  check: 'M3.2 8.5l3.2 3.2 6.4-7.2',
  cross: 'M4 4l8 8M12 4l-8 8',
  plus: 'M8 3v10M3 8h10',
  left: 'M10 3.5L5.5 8l4.5 4.5',
  right: 'M6 3.5L10.5 8 6 12.5',
  up: 'M8 13V3M4 7l4-4 4 4',
  down: 'M8 3v10M4 9l4 4 4-4',
  chart: 'M2 13.5h12M4.5 11V8M8 11V3M11.5 11V6',
  play: 'M4.5 2.8v10.4L13 8z',
  square: 'M4 4h8v8H4z',
  warning: 'M8 2.2l6.3 11H1.7zM8 6.6v2.8M8 11.3v.1',
  loop: 'M2.5 7.5a3.5 3.5 0 0 1 3.5-3.5h7M11 1.8L13.2 4 11 6.2M13.5 8.5a3.5 3.5 0 0 1-3.5 3.5H3M5 9.8L2.8 12 5 14.2',
  compact: 'M8 1.5V6M5.8 4L8 6.2 10.2 4M8 14.5V10M5.8 12L8 9.8l2.2 2.2M2.5 8h11',
  notice: 'M2.5 3h11v8h-6l-3 2.5V11h-2z',
  user: 'M8 2.2a2.7 2.7 0 1 0 0 5.4 2.7 2.7 0 0 0 0-5.4zM2.8 13.8c.6-2.5 2.6-3.8 5.2-3.8s4.6 1.3 5.2 3.8',
  file: 'M3.5 1.8h5.5l3.5 3.5v8.9h-9zM9 1.8v3.5h3.5',
  inbox: 'M1.8 9l2-6h8.4l2 6v4H1.8zM1.8 9h3.7l1 1.7h3l1-1.7h3.7',
  search: 'M7 2.3a4.7 4.7 0 1 0 0 9.4 4.7 4.7 0 0 0 0-9.4zM10.5 10.5l3.3 3.3',
  theme: 'M13.6 9.6A5.9 5.9 0 0 1 6.4 2.4a5.9 5.9 0 1 0 7.2 7.2z',
  leave: 'M6.5 2.5h-4v11h4M10.5 5l3 3-3 3M13.3 8H6',
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={name === 'running' ? 'icon spin' : 'icon'} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Logo(): VNode {
  return (
    <svg class="logo" viewBox="0 0 24 24" aria-hidden="true">
      <path d="M7.8 2h8.4L22 7.8v8.4L16.2 22H7.8L2 16.2V7.8z" />
      <path d="m7.7 12.3 3 3 5.6-6.2" />
    </svg>
  );
}
