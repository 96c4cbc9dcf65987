// The libraries in vendor/ are plain scripts. This gives their globals a module.

export const { h, render } = window.preact;
export const {
  useEffect,
  useErrorBoundary,
  useId,
  useLayoutEffect,
  useMemo,
  useReducer,
  useRef,
  useState,
} = window.preactHooks;
export const html = window.htm.bind(h);
