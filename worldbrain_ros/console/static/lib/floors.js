// Which floor the map shows. Floors share coordinates, so a point means nothing without its floor.

import { store, update } from "./store.js";

export const hasFloors = ({ floors }) => floors.length > 1;

/** For the state of any robot. */
export const isChangingFloor = ({ floor, status }) => Boolean(floor) && status?.floor === null;

/** The floor that a person chose, else the one that a panel works on, else the robot's. */
export const wantedFloor = ({ chosenFloor, tool, floors, floor }) =>
  [chosenFloor, tool?.staysOn].find((each) => floors.includes(each)) ?? floor;

/** It lags behind the wanted one until that has loaded. */
export const drawnFloor = ({ world, floor }) => world?.floor ?? floor;

export const showsTheRobot = (state) => drawnFloor(state) === state.floor;

/** To choose the robot's own floor is to follow the robot again. */
export function chooseFloor(floor) {
  const follows = floor === store.floor && (store.tool?.staysOn || floor) === floor;
  update({ chosenFloor: follows ? null : floor });
}

export const floorOf = (name) => store.world?.everywhere.find((at) => at.name === name)?.floor;

/** What is left of the mission on the floor that is drawn, as lines. */
export function routeLines(state) {
  const parts = [{ floor: state.floor, points: state.route }, ...state.route_beyond];
  return linesOn(drawnFloor(state), parts);
}

export const blockedLines = (state) =>
  showsTheRobot(state) ? state.blocked : linesOn(drawnFloor(state), state.blocked_elsewhere);

export const linesOn = (floor, parts) =>
  parts
    .filter((part) => (!floor || part.floor === floor) && part.points.length > 1)
    .map(({ points }) => points);
